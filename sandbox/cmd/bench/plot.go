package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// point is the p99 lateness of one series under one load.
type point struct {
	series string
	load   int
	p99    time.Duration
}

// plot draws lateness against load, both on logarithmic axes.
func plot(points []point) []byte {
	const left, right, top, bottom = 70.0, 470.0, 40.0, 320.0
	var series []string
	var loads []int
	for _, p := range points {
		if !slices.Contains(series, p.series) {
			series = append(series, p.series)
		}
		loads = append(loads, p.load)
	}
	slices.Sort(series)
	slices.Sort(loads)
	loads = slices.Compact(loads)
	least, most := math.Log(float64(loads[0])/1.3), math.Log(float64(loads[len(loads)-1])*1.3)
	x := func(load int) float64 { return left + (right-left)*(math.Log(float64(load))-least)/(most-least) }
	y := func(d time.Duration) float64 {
		return bottom - (bottom-top)*math.Log10(max(min(d, *window), time.Millisecond).Seconds()*1000)/5.5
	}

	var svg bytes.Buffer
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" width="680" height="370" font-family="sans-serif" font-size="13">` + "\n" +
		`<rect width="680" height="370" fill="white"/><text x="70" y="22" font-weight="bold">From a limit to its pod being stopped, p99</text>` + "\n" +
		`<text x="270" y="360" text-anchor="middle">Workflows that no node fits</text>` + "\n")
	for d := time.Millisecond; d <= 100*time.Second; d *= 10 {
		fmt.Fprintf(&svg, `<path d="M%.0f %.0fH%.0f" stroke="#ddd"/><text x="%.0f" y="%.0f" text-anchor="end">%gs</text>`+"\n", left, y(d), right, left-8, y(d)+4, d.Seconds())
	}
	for _, load := range loads {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%.0f" text-anchor="middle">%d</text>`+"\n", x(load), bottom+18, load)
	}
	for i, name := range series {
		colour := "#0b62a4"
		if strings.HasPrefix(name, "stock") {
			colour = "#c4510a"
		}
		style := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="2" stroke-dasharray="%s"`, colour, []string{"none", "7 4", "2 3"}[i%((len(series)+1)/2)%3])
		line := ""
		for _, p := range points {
			if p.series == name {
				line += fmt.Sprintf("%.0f,%.0f ", x(p.load), y(p.p99))
				fmt.Fprintf(&svg, `<circle cx="%.0f" cy="%.0f" r="3" fill="%s"/>`, x(p.load), y(p.p99), colour)
			}
		}
		fmt.Fprintf(&svg, `<polyline points="%s" %s/><path d="M485 %dh30" %s/><text x="522" y="%d">%s</text>`+"\n", line, style, 60+22*i, style, 64+22*i, name)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
