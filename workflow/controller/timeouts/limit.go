package timeouts

import (
	"fmt"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Limit is one limit of a step.
type Limit struct {
	// Rule is the limit's row in the table of limits.
	Rule *api.Rule
	api.Value
	// Text is the value as the user wrote it, and Source where.
	Text, Source string
	// Invalid is why Text is not a value. Such a limit expires at once.
	Invalid error
	// Revocable marks a limit that may yet be loosened. It becomes an
	// activeDeadlineSeconds, which can never be raised, only for its last
	// RevocableWindow.
	Revocable bool
	// Warn marks a limit that is reported and never enforced.
	Warn bool
}

// NewLimit parses a limit. If name is known and only the value is bad, it
// returns the error together with a limit that is Invalid.
func NewLimit(name api.Name, text, source string) (Limit, error) {
	value, err := name.Parse(text)
	return Limit{Rule: name.Rule(), Value: value, Text: strings.TrimSpace(text), Source: source, Invalid: err}, err
}

// Reason is why a step fails when this limit expires.
func (l *Limit) Reason() api.Reason {
	if l.Invalid != nil {
		return api.ReasonInvalidLimit
	}
	return l.Rule.Reason
}

// Written is the value as the user wrote it, with a unit if it had none.
func (l *Limit) Written() string {
	if _, whole := api.Scalar(l.Text).Int(); whole {
		return l.Text + "s"
	}
	return api.Clip(l.Text, 64)
}

// Message says that the limit expired: the reason, the value, its source, and
// the cause if the step had one.
func (l *Limit) Message(cause api.Cause, detail string) string {
	source := api.Clip(l.Source, 160)
	if l.Invalid != nil {
		return fmt.Sprintf("%s: %s (%s); %s", l.Reason(), l.Rule.Name, source, l.Invalid)
	}
	message := fmt.Sprintf("%s: %s (%s)", l.Reason(), l.Written(), source)
	if cause != api.CauseNone {
		message += "; " + Describe(cause, detail)
	}
	return message
}

// Describe names a cause, with what the cluster said about it.
func Describe(cause api.Cause, detail string) string {
	if detail == "" {
		return cause.String()
	}
	return cause.String() + ": " + api.Clip(detail, 400)
}
