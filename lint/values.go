package lint

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/explain"
	"github.com/argo-timeouts/argo-timeouts/manifest"
)

// checkValues reports what the webhook would refuse.
func checkValues(l *linter, object *manifest.Object) {
	for _, problem := range object.Problems() {
		place := manifest.Place{Object: object, Path: problem.Path}
		if unknown, ok := errors.AsType[*api.UnknownLimitError](problem); ok {
			what := "limit"
			if strings.HasPrefix(string(unknown.Name), "stuck.") {
				what = "cause"
			}
			nearest, _ := nearestLimit(string(unknown.Name))
			l.report(UnknownLimit, place, nil, fmt.Sprintf("%s: unknown %s in %s", problem.Where, what, api.Quote(problem.Limit)),
				"Use the nearest name, "+nearest.Annotation()+", or remove it.")
			continue
		}
		message, fix := cutAdvice(problem.Error())
		l.report(BadValue, place, nil, message, fix)
	}
}

// checkSubstituted reports a limit that goes bad once its parameters are filled in.
func checkSubstituted(s *step) {
	for i := range s.Limits {
		if message, fix, bad := badSubstitution(&s.Limits[i]); bad {
			s.report(BadValue, s.at(&s.Limits[i]), fix, "%s", message)
		}
	}
}

func badSubstitution(limit *explain.Limit) (message, fix string, bad bool) {
	if limit.Invalid == nil || limit.Text == strings.TrimSpace(limit.Setting.Text) {
		return "", "", false
	}
	message, fix = cutAdvice(limit.Invalid.Error())
	return fmt.Sprintf("%s: with its parameters filled in, %s", limit.Rule.Name, message), fix, true
}

// cutAdvice splits off the advice with which errors about values end.
func cutAdvice(text string) (message, fix string) {
	i := strings.LastIndex(text, ": ")
	if i < 0 || i+2 == len(text) {
		return text, "Correct the value."
	}
	return text[:i], strings.ToUpper(text[i+2:i+3]) + text[i+3:] + "."
}

var spelling = strings.NewReplacer("-", "", "_", "", ".", "", "/", "")

func simplify(name string) string { return spelling.Replace(strings.ToLower(api.Clip(name, 64))) }

// nearestLimit finds the limit that a name is most like, and how many letters
// differ. Case and punctuation do not count, nor does a missing "stuck.".
func nearestLimit(name string) (nearest api.Name, distance int) {
	stuck := strings.HasPrefix(name, "stuck.")
	name = simplify(name)
	for _, rule := range api.Rules() {
		if stuck && rule.Cause == api.CauseNone {
			continue
		}
		full := simplify(string(rule.Name))
		d := levenshtein.ComputeDistance(name, full)
		if short := strings.TrimSuffix(strings.TrimPrefix(full, "stuck"), "timeout"); short != "" {
			d = min(d, 1+levenshtein.ComputeDistance(name, short))
		}
		if nearest == "" || d < distance {
			nearest, distance = rule.Name, d
		}
	}
	return nearest, distance
}
