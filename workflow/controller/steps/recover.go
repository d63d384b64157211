package steps

import (
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// recover sets the clocks of a workflow that was found under way. at is the
// latest that its last change can have been.
func (w *Workflow) recover(at, now time.Time) {
	for _, parked := range w.parked {
		if w.claim(parked.Pod) {
			w.attach(parked)
		}
	}
	for _, s := range w.steps {
		if s.Pod == nil && s.last == nil {
			w.observe(s, at)
		}
	}
	for _, s := range w.steps {
		if s.last != nil {
			w.observe(s, at)
		}
	}

	recorded := map[string]*api.RecordedClocks{}
	for i := range w.record.Clocks {
		for _, key := range w.record.Clocks[i].Nodes {
			recorded[key] = &w.record.Clocks[i]
		}
	}
	w.restore(w.root, recorded[w.recordKey(w.root)], now)
	for _, s := range w.steps {
		if !s.start.IsZero() {
			w.restore(s, recorded[w.recordKey(s)], now)
		}
	}
	for i, expiry := range w.record.Expired {
		if s := w.steps[expiry.Node]; s != nil && s.is(api.NodeHTTP, api.NodePlugin) {
			s.expiry = plausible(w.record.Expired[i])
		}
	}
}

func (w *Workflow) restore(s *Step, recorded *api.RecordedClocks, now time.Time) {
	// Nothing on the pod says when its node was lost.
	if s.cause == api.CauseNodeLost {
		s.since = now
	}
	if s.cause == api.CauseGated && s.Pod != nil {
		s.since = s.podSince
	}
	s.waited = [4]time.Duration{}
	if recorded != nil {
		s.saved = w.local(recorded, now)
		s.resume(w.leftOffNode(s, now))
	}
	if s.Pod != nil {
		offNode := w.leftOffNode(s, now).Sub(s.podSince)
		s.unexplained = max(0, offNode-s.waited.Of(api.CauseGated)-s.waited.Of(api.CauseUnschedulable))
	}
}

// leftOffNode is the latest time up to which a step's pod can have waited off a
// node, its present wait aside.
func (w *Workflow) leftOffNode(s *Step, now time.Time) time.Time {
	if s.last != nil {
		s = s.last
	}
	switch pod := s.Pod; {
	case pod == nil:
		return now
	case pod.Host == "" && s.cause != api.CauseNone:
		return s.since
	case pod.Host == "" || pod.boundAt.Before(pod.CreationTimestamp.Time):
		return w.stamped(pod.changedAt, now)
	default:
		return w.stamped(pod.boundAt, now)
	}
}

// local converts recorded clocks. Its owner can edit a record, so a time outside
// the workflow's life counts as unknown.
func (w *Workflow) local(recorded *api.RecordedClocks, now time.Time) clocks {
	convert := func(m api.Millis) time.Time {
		if m.Time().Before(w.object.CreationTimestamp.Time) {
			return time.Time{}
		}
		return earlier(w.world.Offset().Latest(m.Time()), now)
	}
	saved := clocks{start: convert(recorded.Start), begun: convert(recorded.Begun), running: convert(recorded.Running), since: convert(recorded.Since), pausedAt: convert(recorded.PausedAt)}
	if !saved.since.IsZero() {
		saved.cause = recorded.Cause
	}
	age := now.Sub(w.world.Offset().Earliest(w.object.CreationTimestamp.Time))
	for i, millis := range recorded.Waited {
		saved.waited[i] = time.Duration(min(max(millis, 0), age.Milliseconds())) * time.Millisecond
	}
	return saved
}

// resume carries on from the saved clocks. A saved wait that has ended since did
// so no later than waitEnd.
func (s *Step) resume(waitEnd time.Time) {
	saved, found := s.saved, s.clocks
	s.begun = earlier(found.begun, saved.begun)
	s.running = earlier(found.running, saved.running)
	if found.cause == saved.cause && saved.cause != api.CauseNone {
		s.since = saved.since
	}
	if saved.start.IsZero() {
		return
	}
	s.start, s.waited = saved.start, saved.waited
	if found.cause != saved.cause {
		if s.Pod != nil && saved.cause <= api.CauseQuota {
			waitEnd = s.podSince
		}
		if !saved.pausedAt.IsZero() {
			waitEnd = saved.pausedAt
		}
		s.waited.Add(saved.cause, max(0, waitEnd.Sub(saved.since)))
	}
	if saved.pausedAt.IsZero() {
		return
	}
	// found.start is the latest that the pause can have ended.
	s.pausedAt, s.since = saved.pausedAt, earlier(s.since, saved.pausedAt)
	if s.cause == api.CauseNone {
		s.since = time.Time{}
	}
	if found.pausedAt.IsZero() {
		s.pause(false, found.start)
		if found.cause != saved.cause {
			s.since = found.since
		}
	}
}
