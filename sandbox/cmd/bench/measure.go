package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// usage is what a process has used so far.
type usage struct {
	cpu     time.Duration
	peakMiB float64
}

func usageOf(process *sandbox.Process) (usage, error) {
	proc, err := procfs.NewProc(process.PID())
	if err != nil {
		return usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	return usage{time.Duration(stat.CPUTime() * float64(time.Second)), float64(status.VmHWM) / (1 << 20)}, err
}

// usages is that of Argo, and ours if we run.
func (r *rig) usages() (argo, ours usage, err error) {
	if argo, err = usageOf(r.argo.Process); err == nil && r.timeouts != nil {
		ours, err = usageOf(r.timeouts.Process)
	}
	return argo, ours, err
}

// never is the lateness of what had not happened when the watch ended.
const never = time.Duration(math.MaxInt64)

// sample is a sorted list of latenesses, and how many of them were certainly early.
type sample struct {
	values []time.Duration
	early  int
}

// earliness is the count of early ones, and the worst of them.
func (s sample) earliness() string {
	if s.early == 0 {
		return "0"
	}
	return fmt.Sprintf("%d, by up to %s", s.early, seconds(-s.values[0]))
}

// lateness measures from a limit, counted from when the watcher saw each pod, to an
// event. The watcher sees a little late, so early is judged from when the API
// server was asked for the pod.
func lateness(steps []step, limit time.Duration, asked map[string]time.Time, event func(step) time.Time) (s sample) {
	for _, step := range steps {
		at := event(step)
		if at.IsZero() {
			s.values = append(s.values, never)
			continue
		}
		if s.values = append(s.values, at.Sub(step.created)-limit); at.Sub(asked[step.name]) < limit {
			s.early++
		}
	}
	slices.Sort(s.values)
	return s
}

func (s sample) quantile(q float64) time.Duration {
	return s.values[int(math.Ceil(q*float64(len(s.values))))-1]
}

func (s sample) String() string {
	return fmt.Sprintf("%s / %s / %s", seconds(s.quantile(0.5)), seconds(s.quantile(0.99)), seconds(s.quantile(1)))
}

func seconds(d time.Duration) string {
	switch {
	case d == never:
		return fmt.Sprintf("over %.0f s", window.Seconds())
	case d.Abs() < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d.Abs() < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func stoppedAt(s step) time.Time { return s.stopped }
func endedAt(s step) time.Time   { return s.ended }
