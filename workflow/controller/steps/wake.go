package steps

import (
	"slices"
	"strconv"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Argo looks at a workflow a fixed delay after it or one of its pods has changed,
// and a look that is already due covers later changes. We see the same changes,
// so we can tell when it will look, and have it look just after a limit.

// wakeMargin is how long after a limit Argo should look, so that it finds the pod failed.
const wakeMargin = 250 * time.Millisecond

// argoNotices notes a change that Argo sees too.
func (w *Workflow) argoNotices(sight Sight) {
	if sight.Witnessed && !sight.Now.Before(w.argoLooks) {
		w.argoLooks = sight.Now.Add(w.world.Settings().ArgoDelay)
	}
}

// wakeArgo times a touch of a stuck pod, and reports whether that is due now.
func (w *Workflow) wakeArgo(s *Step, deadline, now time.Time, v *Verdict) bool {
	delay := w.world.Settings().ArgoDelay
	// An Argo that has yet to record the step is behind, and a touch would only add to its work.
	if delay <= wakeMargin || deadline.IsZero() || s.Node == nil || s.cause == api.CauseNone || s.cause == api.CauseInit || w.needsGrace(s) {
		return false
	}
	at := slices.MaxFunc([]time.Time{deadline.Add(wakeMargin - delay), w.argoLooks.Add(wakeMargin), now}, time.Time.Compare)
	// The stop is a change too, so a touch just ahead of it would gain next to nothing.
	if deadline.Sub(at) < delay/10 {
		return false
	}
	if at.After(now) {
		v.wakeAt(at, now)
		return false
	}
	w.argoNotices(Sight{Now: now, Witnessed: true})
	return true
}

// touch changes a step's pod. A change to the workflow would do too, but that may be
// large, and Argo hears of it late while many workflows are ending.
//
// Over half of what a write to a pod costs the API server goes into its managedFields,
// so the touch clears them for itself, the stop and Argo's clean-up. They stay where
// server-side apply needs them, or where a restart would, to tell how long a gate held.
func (w *Workflow) touch(s *Step, now time.Time) *PodWrite {
	patch := append(unchanged(&s.Pod.ObjectMeta), api.Set(annotations.To(api.AnnotationWake), strconv.FormatInt(int64(w.millis(now)), 10)))
	if !s.Pod.applied && w.likeliestWait(s) != api.CauseGated {
		patch = append(patch, api.Set("/metadata/managedFields", []api.Present{{}}))
	}
	return &PodWrite{Kind: WriteWake, Pod: s.Pod, Patch: patch}
}

// argoBusyUntil is when to stop waiting for an update that Argo is about to make, or
// zero if it is not about to. Its update puts the next look off, which ends the wait too.
func (w *Workflow) argoBusyUntil(now time.Time) time.Time {
	end := w.argoLooks.Add(w.world.Settings().ArgoDelay)
	if w.closed || w.argoLooks.Sub(now) > time.Second || !now.Before(end) {
		return time.Time{}
	}
	return end
}
