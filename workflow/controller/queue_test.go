package controller

import (
	"strconv"
	"testing"
)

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
