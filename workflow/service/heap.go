package service

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go collects garbage when the heap has doubled. With few steps that is at every fifth
// call of the webhook, which it slows by half, and with many it doubles our memory.
const (
	minHeadroom  = 24 << 20
	minGCPercent = 50
)

// gcPercent lets a heap of the given size grow by half, or by minHeadroom if that is more.
func gcPercent(live uint64) int {
	// The percentage also scales Go's smallest heap, of 4 MiB.
	return max(minGCPercent, int(100*minHeadroom/max(live, 4<<20)))
}

// paceCollector sets the collector's percentage, now and after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
