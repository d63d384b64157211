package api

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// StatusPrefix starts the labels and annotations that argo-timeouts writes.
// Users do not set them.
const StatusPrefix = "status.argo-timeouts/"

// What argo-timeouts writes on workflows, templates, pods and Events.
const (
	// AnnotationRecord holds a workflow's Record.
	AnnotationRecord = StatusPrefix + "record"
	// AnnotationBackstop marks a template's activeDeadlineSeconds as written by
	// the rewrite. It holds that number and, after a slash, the one it replaced.
	AnnotationBackstop = StatusPrefix + "backstop"
	// KeyExpired is a label on a stopped pod, holding the reason, and an
	// annotation on it, holding the Expiry.
	KeyExpired = StatusPrefix + "expired"
	// LabelKeepExpiry and LabelHoldReady select the pods whose status the webhook
	// amends: one that we stopped on a node, and a daemon's with a min-ready. The API
	// server tests a label for nothing, and a match condition at a third of a write's cost.
	LabelKeepExpiry = StatusPrefix + "keep-expiry"
	LabelHoldReady  = StatusPrefix + "hold-ready"
	// LabelSaveOutputs selects the pods that the webhook amends as they are created:
	// those with outputs that a limit may stop while they run.
	LabelSaveOutputs = StatusPrefix + "save-outputs"
	// AnnotationReleased marks a daemon's pod that has been ready for min-ready.
	AnnotationReleased = StatusPrefix + "released"
	// AnnotationWake is changed on a pod to make Argo look at it just after its limit.
	AnnotationWake = StatusPrefix + "wake"
	// KeyProbe asks the webhook, in a dry run, whether it is being called. It
	// answers in this annotation with ProbeEnforce or ProbeDryRun.
	KeyProbe = StatusPrefix + "probe"
	// AnnotationDegraded holds the Degradation that a Degraded Event reports.
	AnnotationDegraded = StatusPrefix + "degraded"
)

// The answers to a probe.
const (
	ProbeEnforce = "enforce"
	ProbeDryRun  = "dry-run"
)

// Event reasons other than the Reason of an expiry.
const (
	EventDegraded     = "Degraded"
	EventWouldExpire  = "WouldExpire"
	EventNotTakenOver = "NotTakenOver"
	EventUnreadable   = "Unreadable"
	EventLimitIgnored = "LimitIgnored"
)

// Millis is a time on the API server's clock, in milliseconds since 1970.
type Millis int64

// Time converts m.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// Record is what the controller keeps on a Workflow: the clocks that a restart
// could not recover otherwise, and the limits that fired.
type Record struct {
	// UID and Run tie the record to one run of one workflow, since argo retry
	// keeps annotations and argo resubmit copies them. Run is status.startedAt.
	UID types.UID `json:"uid"`
	Run string    `json:"run,omitempty"`

	Clocks  []RecordedClocks `json:"clocks,omitempty"`
	Expired []Expiry         `json:"expired,omitempty"`
	// Omitted counts the expiries that did not fit into Expired.
	Omitted int `json:"omitted,omitempty"`
}

// RecordedClocks is the state of the clocks that some steps have in common.
type RecordedClocks struct {
	// Nodes holds node ids without the workflow's name at their start, and
	// "workflow" for the workflow's own clocks.
	Nodes []string `json:"nodes"`

	// Begun is when the step stopped being pending or the workflow left the
	// queue, and Running when the first main container started.
	Start    Millis `json:"start,omitempty"`
	Begun    Millis `json:"begun,omitempty"`
	Running  Millis `json:"running,omitempty"`
	Cause    Cause  `json:"cause,omitempty"`
	Since    Millis `json:"since,omitempty"`
	PausedAt Millis `json:"pausedAt,omitempty"`
	// Waited holds the finished waits for a lock, quota, a gate and a node, in milliseconds.
	Waited [4]int64 `json:"waited,omitzero"`
}

// Expiry tells of one limit that fired.
type Expiry struct {
	// Node is the node's id, and empty for a limit of the workflow.
	Node     string `json:"node,omitempty"`
	Step     string `json:"step,omitempty"`
	Template string `json:"template,omitempty"`
	Reason   Reason `json:"reason"`
	Limit    Name   `json:"limit"`
	Value    string `json:"value,omitempty"`
	Source   string `json:"source,omitempty"`
	Cause    Cause  `json:"cause,omitempty"`
	// Message is the text that goes on Argo's node.
	Message string `json:"message"`
	// Start is when the step started, Begun when it stopped being pending (if it
	// did), and At when it was stopped.
	Start Millis `json:"start,omitempty"`
	Begun Millis `json:"begun,omitempty"`
	At    Millis `json:"at"`
	// Waited is as in RecordedClocks, with the wait that the expiry ended.
	Waited [4]int64 `json:"waited,omitzero"`
}

// Degradation tells of a step that was reported Degraded.
type Degradation struct {
	Node  string `json:"node"`
	Cause Cause  `json:"cause"`
	Since Millis `json:"since"`
}

// Record reads the workflow's record. One that is missing, unreadable or from
// another run gives an empty record for this run.
func (w *Workflow) Record() Record {
	var record Record
	err := json.Unmarshal([]byte(w.Annotations[AnnotationRecord]), &record)
	if err != nil || record.UID != w.UID || record.Run != w.Status.StartedAt {
		return Record{UID: w.UID, Run: w.Status.StartedAt}
	}
	return record
}
