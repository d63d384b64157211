package steps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestDelayExecutor(t *testing.T) {
	for spec, want := range map[string]int64{
		"containers: [{name: main}, {name: wait}]":                                               executorDelay,
		"containers: [{name: main}, {name: supervisor}]":                                         executorDelay,
		"containers: [{name: main}, {name: wait}], terminationGracePeriodSeconds: 3":             3,
		"containers: [{name: main}, {name: wait}], terminationGracePeriodSeconds: 0":             0,
		"containers: [{name: main}, {name: wait, lifecycle: {preStop: {sleep: {seconds: 25}}}}]": 25,
		"containers: [{name: main}, {name: other}]":                                              0,
	} {
		pod := new(corev1.Pod)
		must(0, yaml.Unmarshal([]byte("spec: {"+spec+"}"), pod))
		if patch := DelayExecutor(pod); len(patch) > 0 {
			pod = patched(pod, patch)
		}
		var got int64
		if hooks := pod.Spec.Containers[1].Lifecycle; hooks != nil {
			got = hooks.PreStop.Sleep.Seconds
		}
		if got != want || pod.Spec.Containers[0].Lifecycle != nil {
			t.Errorf("%s: the delay is %d, want %d", spec, got, want)
		}
	}
}
