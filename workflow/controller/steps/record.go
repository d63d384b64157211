package steps

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// Bounds on a record. Kubernetes allows an object 256 KiB of annotations in all.
const (
	maxRecordedExpiries = 20
	maxRecordedClocks   = 96 << 10
)

func (w *Workflow) recordKey(s *Step) string {
	if s == w.root {
		return "workflow"
	}
	return strings.TrimPrefix(s.ID, w.object.Name)
}

func (w *Workflow) millis(local time.Time) api.Millis {
	if local.IsZero() {
		return 0
	}
	return api.Millis(w.world.Offset().Server(local).UnixMilli() + 1)
}

func waitedMillis(waits timeouts.Waits) (millis [4]int64) {
	for i, wait := range waits {
		millis[i] = (wait + time.Millisecond - 1).Milliseconds()
	}
	return millis
}

// worthRecording is the part of a step's clocks that a restart would need and
// could not get from the API server's stamps. For a healthy pod that is nothing.
func (w *Workflow) worthRecording(s *Step) clocks {
	limits := w.Limits(s)
	if s.Ended() || s.start.IsZero() || w.closed || w.resolved().reportOnly {
		return clocks{}
	}
	var worth clocks
	whole := false
	for _, limit := range limits {
		switch clock := limit.Rule.Clock; {
		case limit.Warn:
		case limit.Expected:
			counts := slices.ContainsFunc(limits, func(l timeouts.Limit) bool { return l.Rule.SpansWaits })
			whole = whole || counts && (s.cause == limit.Rule.Cause || s.waited.Of(limit.Rule.Cause) > time.Second)
		case clock == api.ClockCause:
			if s.cause == limit.Rule.Cause {
				worth.cause, worth.since = s.cause, s.since
				whole = whole || !s.pausedAt.IsZero()
			}
		case clock == api.ClockRun:
			worth.running = s.running
		case clock == api.ClockReady:
			worth.begun = s.begun
		case clock == api.ClockQueue:
			whole = whole || w.queued() && (w.object.Status.StartedAt != "" || !s.pausedAt.IsZero() || !s.saved.start.IsZero())
		case clock == api.ClockWorkflow:
			worth.begun = s.begun
		case clock == api.ClockPending && !s.begun.IsZero():
		default:
			whole = whole || s.startedWithoutPod()
		}
	}
	if s.last != nil && s.last.attempt == 0 && s.waited.Of(api.CauseLock) > 0 && len(w.Limits(s.last)) > 0 {
		whole = true
	}
	if whole {
		worth.start, worth.waited, worth.pausedAt = s.start, s.waited, s.pausedAt
		if s.cause.IsCapacity() {
			worth.cause, worth.since = s.cause, s.since
		}
	}
	return worth
}

// startedWithoutPod reports whether no pod's creation time tells the step's start.
func (s *Step) startedWithoutPod() bool {
	if s.Pod != nil {
		return s.podSince.Sub(s.start) > time.Second
	}
	return s.cause != api.CauseNone || !s.is(api.NodePod) || s.last != nil
}

// decideRecord says whether the record is to be written. It is not, just to drop
// what is no longer needed. An expiry waits for an update that Argo is about to
// make, with which it would conflict.
func (w *Workflow) decideRecord(s *Step, now time.Time, v *Verdict) {
	if worth := w.worthRecording(s); worth != (clocks{}) && worth != s.saved {
		v.Record = true
	} else if w.unsaved {
		busyUntil := w.argoBusyUntil(now)
		v.wakeAt(busyUntil, now)
		v.Record = busyUntil.IsZero()
	}
}

// Snapshot is a record on its way to the workflow.
type Snapshot struct {
	// Text is the value of api.AnnotationRecord.
	Text     string
	clocks   map[*Step]clocks
	expiries int
}

// Snapshot is the record as it should be now, or nil if the workflow has it already.
func (w *Workflow) Snapshot() *Snapshot {
	if w.object == nil {
		return nil
	}
	snapshot := &Snapshot{clocks: map[*Step]clocks{}, expiries: len(w.record.Expired) + w.record.Omitted}
	stale := w.unsaved
	groups := map[clocks]int{}
	record := w.record
	record.Clocks = nil
	size := 0
	ids := w.Live()
	slices.Sort(ids)
	for _, id := range ids {
		s := w.Step(id)
		worth := w.worthRecording(s)
		if snapshot.clocks[s] = worth; worth == (clocks{}) {
			continue
		}
		stale = stale || worth != s.saved
		// What does not fit falls back on stamps, which are never earlier.
		if size > maxRecordedClocks {
			continue
		}
		group, ok := groups[worth]
		if !ok {
			group, groups[worth] = len(record.Clocks), len(record.Clocks)
			record.Clocks = append(record.Clocks, api.RecordedClocks{
				Start: w.millis(worth.start), Begun: w.millis(worth.begun), Running: w.millis(worth.running),
				Cause: worth.cause, Since: w.millis(worth.since), PausedAt: w.millis(worth.pausedAt), Waited: waitedMillis(worth.waited),
			})
			size += 160
		}
		key := w.recordKey(s)
		record.Clocks[group].Nodes = append(record.Clocks[group].Nodes, key)
		size += len(key) + 3
	}
	if !stale {
		return nil
	}
	snapshot.Text = encode(record)
	return snapshot
}

func encode[T api.Record | api.Expiry | api.Degradation | mark](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// Saved notes that a snapshot has been written.
func (w *Workflow) Saved(snapshot *Snapshot) {
	for s, saved := range snapshot.clocks {
		s.saved = saved
	}
	w.unsaved = snapshot.expiries != len(w.record.Expired)+w.record.Omitted
}

// knows reports whether a step's expiry has been reported.
func (w *Workflow) knows(id string) bool {
	return w.reported["expired/"+id] || slices.ContainsFunc(w.record.Expired, func(e api.Expiry) bool { return e.Node == id })
}

// remember adds an expiry to the record, and is false if it is known already.
func (w *Workflow) remember(expiry *api.Expiry) bool {
	if w.knows(expiry.Node) {
		return false
	}
	w.once("expired/" + expiry.Node)
	if len(w.record.Expired) < maxRecordedExpiries {
		w.record.Expired = append(w.record.Expired, *expiry)
	} else {
		w.record.Omitted++
	}
	w.unsaved = true
	return true
}

// once is true the first time that it is given a key.
func (w *Workflow) once(key string) bool {
	if w.reported[key] {
		return false
	}
	if w.reported == nil {
		w.reported = map[string]bool{}
	}
	w.reported[key] = true
	return true
}
