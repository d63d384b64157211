// Package lint finds mistakes in the time limits of Argo's objects.
package lint

import "slices"

// Severity says how much a finding matters.
type Severity string

// The severities. A note never fails a run.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// ID names a check. It never changes, since files refer to it.
type ID string

// The checks.
const (
	Unreadable       ID = "unreadable"
	BadValue         ID = "bad-value"
	UnknownLimit     ID = "unknown-limit"
	BadSchedule      ID = "bad-schedule"
	ArgoVersion      ID = "argo-version"
	Misspelt         ID = "misspelt"
	NoEffect         ID = "no-effect"
	NeverFires       ID = "never-fires"
	RetriesCut       ID = "retries-cut-short"
	RetryMisses      ID = "retry-misses-expiry"
	UnboundedPending ID = "unbounded-pending"
	WaitNotExpected  ID = "wait-not-expected"
	ShortMinReady    ID = "short-min-ready"
	CronUnbounded    ID = "cron-unbounded"
	CronOverrun      ID = "cron-overrun"
	Unresolved       ID = "unresolved-reference"
	NotTakenOver     ID = "not-taken-over"
	StopsSooner      ID = "takeover-stops-sooner"
	TakeoverChange   ID = "takeover-change"
	CronTight        ID = "cron-tight"
)

// Check is one row of the table of checks.
type Check struct {
	ID       ID
	Severity Severity
}

// Checks is the table of checks.
var Checks = []Check{
	{Unreadable, Error},
	{BadValue, Error},
	{UnknownLimit, Error},
	{BadSchedule, Error},
	{ArgoVersion, Error},
	{Misspelt, Warning},
	{NoEffect, Warning},
	{NeverFires, Warning},
	{RetriesCut, Warning},
	{RetryMisses, Warning},
	{UnboundedPending, Warning},
	{WaitNotExpected, Warning},
	{ShortMinReady, Warning},
	{CronUnbounded, Warning},
	{CronOverrun, Warning},
	{Unresolved, Warning},
	{NotTakenOver, Warning},
	{StopsSooner, Warning},
	{TakeoverChange, Note},
	{CronTight, Note},
}

// Severity is the check's, or empty if there is no such check.
func (id ID) Severity() Severity {
	if i := slices.IndexFunc(Checks, func(c Check) bool { return c.ID == id }); i >= 0 {
		return Checks[i].Severity
	}
	return ""
}

// NeedsCluster lists the checks that are wrong without the cluster's templates and config.
var NeedsCluster = []ID{Unresolved, UnboundedPending, WaitNotExpected, CronUnbounded}
