package explain

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// tree lays steps out in three columns. What is inside a step is shown once.
type tree struct {
	rows  []row
	shown map[*Step]bool
	// marked says that some row is marked as critical.
	marked bool
}

type row struct{ name, worst, note string }

// foldAfter is how many neighbours that run the same step are listed.
const foldAfter = 3

// call adds a call, whose first line starts with branch and the others with
// trunk. critical says that its template is on the critical path.
func (t *tree) call(call *Call, branch, trunk string, critical bool) {
	critical = critical && call.Critical && call.Runs[0].Worst.Finite()
	for _, run := range call.Runs {
		var notes []string
		var inside []*Call
		switch {
		case run.Step == nil:
			notes = []string{run.Worst.Gap.Why}
		case t.shown[run.Step] && len(run.Step.Calls) > 0:
			notes = []string{"as above"}
		default:
			t.shown[run.Step], notes, inside = true, run.Step.notes(), run.Step.Calls
		}
		if call.Uncounted {
			notes = append(notes, "the loop's length is unknown until run time")
		}
		first := row{name: branch + call.title(run), worst: run.Worst.String()}
		if call.Loop {
			first.worst += " each"
		}
		if critical && branch != "" && run.Count > 0 {
			first.worst, t.marked = first.worst+" *", true
		}
		below := trunk
		if len(inside)+len(call.Hooks) > 0 {
			below += "│"
		}
		t.add(first, below, notes)
		t.children(inside, call.Hooks, trunk, critical)
	}
}

func (t *tree) add(first row, below string, notes []string) {
	t.rows = append(t.rows, first)
	for i, note := range notes {
		if i > 0 {
			t.rows = append(t.rows, row{name: below})
		}
		t.rows[len(t.rows)-1].note = note
	}
}

func (c *Call) title(run Run) string {
	title := api.Clip(c.Name, 63)
	if run.Step != nil && run.Step.Label != c.Name {
		title += " (" + api.Clip(run.Step.Label, 63) + ")"
	}
	switch {
	case c.Uncounted:
		title += " ×?"
	case c.Loop:
		title += fmt.Sprintf(" ×%d", run.Count)
	}
	return title
}

func (t *tree) children(calls, hooks []*Call, trunk string, critical bool) {
	all := slices.Concat(calls, hooks)
	for i := 0; i < len(all); {
		alike := 1
		for i+alike < len(calls) && all[i].runsLike(all[i+alike]) {
			alike++
		}
		listed := alike
		if alike > foldAfter+1 {
			listed = foldAfter
		}
		for j := i; j < i+listed; j++ {
			branch, below := "├─ ", "│  "
			if j == len(all)-1 {
				branch, below = "└─ ", "   "
			}
			if j >= len(calls) {
				branch += "hook "
			}
			t.call(all[j], trunk+branch, trunk+below, critical)
		}
		if i += alike; listed < alike {
			branch := "├─ "
			if i == len(all) {
				branch = "└─ "
			}
			t.rows = append(t.rows, row{name: fmt.Sprintf("%s%s%d more, to %s", trunk, branch, alike-listed, api.Clip(all[i-1].Name, 63)), note: "as above"})
		}
	}
}

func (c *Call) runsLike(other *Call) bool {
	return len(c.Hooks)+len(other.Hooks) == 0 && c.Uncounted == other.Uncounted && c.Runs[0].Step != nil && slices.Equal(c.Runs, other.Runs)
}

func (t *tree) write(out *strings.Builder) {
	if len(t.rows) == 0 {
		return
	}
	// One long name does not push every other row aside.
	const widest = 44
	rows := slices.Concat([]row{{"STEP", "WORST CASE", "LIMITS"}}, t.rows)
	names, worsts := 0, 0
	for _, r := range rows {
		names, worsts = max(names, min(utf8.RuneCountInString(r.name), widest)), max(worsts, len(r.worst))
	}
	out.WriteString("\n")
	for _, r := range rows {
		out.WriteString(strings.TrimRight(fmt.Sprintf("  %-*s  %-*s  %s", names, r.name, worsts, r.worst, r.note), " ") + "\n")
	}
	if t.marked {
		out.WriteString("\n  * on the critical path\n")
	}
}
