package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Text shows a plan to people.
func (p *Plan) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s  (%s)\n", p.Object, p.Object.Position(""))
	section := func(title string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&out, "  %-12s%s\n", title, line)
			title = ""
		}
	}
	section("Worst case", p.Worst.verdict()...)
	section("Limits", append(p.Limits.lines(), deadlineLines(p.Deadline, "workflow")...)...)
	if p.Object.Cron != nil {
		p.cronText(section)
	}
	t := tree{shown: map[*Step]bool{}}
	if p.Entry != nil {
		// The workflow's hooks stand beside the entrypoint, as they are no part of its time.
		entry := *p.Entry
		entry.Hooks = nil
		t.call(&entry, "", "", p.Worst.Finite())
		for _, hook := range p.Entry.Hooks {
			t.call(hook, "hook ", "", false)
		}
	}
	for _, other := range p.Others {
		t.call(other, "", "", false)
	}
	t.write(&out)
	return out.String()
}

func (b Bound) verdict() []string {
	if !b.Finite() {
		return []string{b.String() + ": " + b.Gap.String()}
	}
	return []string{fmt.Sprintf("%s, plus up to %s for grace periods and Argo's delays", b, api.FormatDuration(b.Allowance().Round(time.Second)))}
}

func (p *Plan) cronText(section func(string, ...string)) {
	const layout = "Mon 2006-01-02 15:04 MST"
	schedule, err := ReadSchedule(p.Object, p.now)
	if err != nil {
		section("Schedule", err.Error())
		return
	}
	text := fmt.Sprintf("%s (%s)", strings.Join(schedule.Specs, "; "), schedule.Zone)
	if p.Object.Cron.Suspend {
		text += ", suspended"
	}
	section("Schedule", api.Clip(text, 400))
	var runs []string
	for _, run := range schedule.Next(nextRuns) {
		runs = append(runs, run.Format(layout))
	}
	if len(runs) == 0 {
		runs = []string{"none: no date matches"}
	}
	section("Next runs", runs...)
	if gap, ok := schedule.Shortest(); ok {
		section("Least gap", api.FormatDuration(gap.Length)+", from "+gap.From.Format(layout), p.Fit(gap.Length))
	}
}

// Fit says how a cron's worst case compares with a gap between its runs.
func (p *Plan) Fit(gap time.Duration) string {
	then := "runs can overlap"
	switch p.Object.Cron.ConcurrencyPolicy {
	case "Forbid":
		then = "Forbid can skip runs"
	case "Replace":
		then = "Replace can stop a run before it ends"
	}
	switch worst := p.Worst; {
	case worst.Unbounded(), worst.Finite() && worst.Budget > gap:
		return "the worst case does not fit, so " + then
	case !worst.Finite():
		return "whether the worst case fits is unknown"
	case worst.Padded > gap:
		return "the worst case fits, but not with its allowance, so " + then
	}
	return "the worst case fits"
}

func (l Limits) lines() []string {
	var lines []string
	for i := range l {
		limit := &l[i]
		line := fmt.Sprintf("%s %s (%s)", limit.Rule.Name, limit.Written(), api.Clip(limit.Source, 160))
		switch {
		case limit.Invalid != nil:
			line += ", not a valid value: fails as " + string(api.ReasonInvalidLimit)
		case limit.LeftToArgo:
			line += ", left to Argo"
		case limit.Unknown:
			line += ", known at run time"
		case limit.Warn:
			line += ", only warns"
		}
		lines = append(lines, line)
	}
	return lines
}

func deadlineLines(deadline Bound, source string) []string {
	if deadline.Unbounded() {
		return nil
	}
	return []string{fmt.Sprintf("activeDeadlineSeconds %s (%s)", deadline, api.Clip(source, 160))}
}

// notes is what is shown beside a step.
func (s *Step) notes() []string {
	notes := append(s.Limits.lines(), deadlineLines(s.Deadline, s.DeadlineSource)...)
	if s.Suspend != nil && s.Suspend.Duration != "" {
		notes = append(notes, "suspends for "+api.Clip(string(s.Suspend.Duration), 64))
	}
	if s.Parallelism > 0 {
		notes = append(notes, fmt.Sprintf("%d at a time", s.Parallelism))
	}
	if r := s.Retry; r != nil {
		note := "retried"
		if r.Attempts > 0 {
			note = fmt.Sprintf("up to %d attempts", r.Attempts)
		}
		if backoff := r.Backoff(r.Attempts - 1); backoff > 0 {
			note += fmt.Sprintf(", %s of backoff", exactly(backoff))
		}
		if r.MaxDuration.Finite() {
			note += fmt.Sprintf(", none after %s", r.MaxDuration)
		}
		notes = append(notes, note)
	}
	if gap := s.Worst.Gap; gap != nil && gap.Step == "" {
		short, _, _ := strings.Cut(gap.Why, ": ")
		notes = append(notes, short)
	}
	return notes
}
