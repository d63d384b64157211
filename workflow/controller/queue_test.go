package controller

import (
	"strconv"
	"testing"
	"time"
)

func TestChoresWaitOutARushButNotForEver(t *testing.T) {
	var r rush
	if r.holdsUp(time.Now()) {
		t.Error("held up with no stop")
	}
	start := time.Now()
	done := r.stop()
	if !r.holdsUp(start.Add(rushPatience/2)) || r.holdsUp(time.Now().Add(rushPatience)) {
		t.Error("a stop under way has to hold chores up, for a while")
	}
	if done(); !r.holdsUp(start) || r.holdsUp(time.Now().Add(rushPause)) {
		t.Error("chores have to go ahead after a pause, and not before")
	}
}

func TestNamespacesTakeTurns(t *testing.T) {
	q := newQueue()
	defer q.ShutDown()
	flood, quiet := &tracked{namespace: "flood"}, &tracked{namespace: "quiet"}
	for i := range 1000 {
		q.Add(task{workflow: flood, step: strconv.Itoa(i)})
	}
	q.Add(task{workflow: quiet, step: "q"})
	var order string
	for range 4 {
		next, _ := q.Get()
		order += next.step
	}
	if order != "0q12" || q.Len() != 997 {
		t.Errorf("the order is %s, with %d left", order, q.Len())
	}
}
