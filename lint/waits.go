package lint

import (
	"cmp"
	"slices"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/explain"
)

func checkPending(s *step) {
	bounds := func(l explain.Limit) bool { return l.Rule.SpansWaits && !l.Removed() && !l.Warn }
	if s.Kind() != api.KindPod || !s.around.Unbounded() || slices.ContainsFunc(s.Limits, bounds) {
		return
	}
	message := "nothing bounds how long it can stay pending"
	if !s.Deadline.Unbounded() {
		message += ", since activeDeadlineSeconds counts only once the pod is on a node"
	}
	s.report(UnboundedPending, s.place, "Set the annotation "+api.PendingTimeout.Annotation()+" here or in templateDefaults.", "%s", message)
}

// kueueLabel puts a pod into one of Kueue's queues.
const kueueLabel = "kueue.x-k8s.io/queue-name"

func (s *step) queued() bool {
	spec := s.plan.Object.Spec
	return s.Kind() == api.KindPod && slices.ContainsFunc(
		[]*api.Metadata{s.Metadata, spec.PodMetadata, cmp.Or(spec.TemplateDefaults, &api.Template{}).Metadata},
		func(m *api.Metadata) bool { return m != nil && m.Labels[kueueLabel] != "" })
}

// checkExpected reports a wait that the step asks for, and that uses up its
// pending limit. Any setting for the cause shows that the author has thought of it.
func checkExpected(s *step) {
	pending := s.Limits.Get(api.PendingTimeout)
	if pending == nil || pending.Warn {
		return
	}
	check := func(waits bool, cause api.Cause, what string) {
		name := api.Stuck(cause)
		if waits && !slices.ContainsFunc(s.Limits, func(l explain.Limit) bool { return l.Rule.Name == name }) {
			s.report(WaitNotExpected, s.at(pending), "Add the annotation "+name.Annotation()+": expected.", "the wait for %s counts against %s", what, s.describe(pending))
		}
	}
	// On a template without a pod, the lock is all that the limit can be meant for.
	check(s.Locks() && s.Kind() == api.KindPod, api.CauseLock, "its lock")
	check(s.queued(), api.CauseGated, "Kueue")
}

// defaultProbePeriod is Kubernetes' periodSeconds.
const defaultProbePeriod = 10 * time.Second

func checkMinReady(s *step) {
	limit := s.Limits.Get(api.MinReady)
	if limit == nil || limit.Duration == 0 || !s.Merged.IsDaemon() {
		return
	}
	containers := []*api.Container{s.Container, s.Script}
	if set := s.ContainerSet; set != nil {
		for i := range set.Containers {
			containers = append(containers, &set.Containers[i])
		}
	}
	var longest time.Duration
	for _, container := range containers {
		if container == nil || container.ReadinessProbe == nil {
			continue
		}
		period := defaultProbePeriod
		if own, err := api.ParseDuration(string(container.ReadinessProbe.PeriodSeconds)); err == nil && own > 0 {
			period = own
		}
		longest = max(longest, period)
	}
	if limit.Duration < longest {
		s.report(ShortMinReady, s.at(limit), "Raise min-ready, or lower the probe's periodSeconds.",
			"%s is over before the readiness probe runs again, which it does every %s", s.describe(limit), api.FormatDuration(longest))
	}
}
