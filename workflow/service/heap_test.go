package service

import (
	"context"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestCollectorFollowsTheHeap(t *testing.T) {
	await := func(what string, test func(percent uint64) bool) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			runtime.GC()
			metrics.Read(percent)
			return test(percent[0].Value.Uint64()), nil
		})
		if err != nil {
			t.Fatalf("%s heap has %d%%", what, percent[0].Value.Uint64())
		}
	}
	paceCollector()
	large := make([]byte, 4*minHeadroom)
	await("a large", func(percent uint64) bool { return percent == minGCPercent })
	runtime.KeepAlive(large)
	await("a small", func(percent uint64) bool { return percent > 200 })
}
