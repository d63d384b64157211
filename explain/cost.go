package explain

import (
	"math"
	"time"
)

// What the allowance is made of.
const (
	// Reaction is how long Argo takes to act on a change.
	Reaction = 10 * time.Second
	// DefaultGrace is how long a pod has between SIGTERM and SIGKILL.
	DefaultGrace = 30 * time.Second
)

// unlimited is a parallelism that is not set.
const unlimited int64 = math.MaxInt64

// cost is what a part of a workflow asks of the parts around it.
type cost struct {
	// elapsed is its worst case, and free the same without the workflow's parallelism.
	elapsed, free Bound
	// work adds up everything in it, and width is how much of that can run at once.
	work  Bound
	width int64
	// hooks is how long its hooks can go on after a limit around it has fired,
	// and stop how long the rest takes to end then.
	hooks Bound
	stop  time.Duration
}

// single is the cost of something that is one piece of work.
func single(b Bound) cost { return cost{elapsed: b, free: b, work: b, width: 1} }

func (c cost) each(f func(Bound) Bound) cost {
	c.elapsed, c.free, c.work = f(c.elapsed), f(c.free), f(c.work)
	return c
}

func (c cost) pad(d time.Duration) cost { return c.each(func(b Bound) Bound { return b.pad(d) }) }

func (c cost) times(n int64) cost { return c.each(func(b Bound) Bound { return b.times(n) }) }

func (c cost) under(name string) cost {
	c.hooks = c.hooks.under(name)
	return c.each(func(b Bound) Bound { return b.under(name) })
}

// then is c followed by next.
func (c cost) then(next cost) cost {
	return cost{
		elapsed: c.elapsed.plus(next.elapsed), free: c.free.plus(next.free), work: c.work.plus(next.work),
		width: max(c.width, next.width), hooks: c.hooks.AtLeast(next.hooks), stop: max(c.stop, next.stop),
	}
}

// beside is c and other side by side, with nothing to hold either back.
func (c cost) beside(other cost) cost {
	both := c.then(other)
	both.elapsed, both.free, both.width = c.elapsed.AtLeast(other.elapsed), c.free.AtLeast(other.free), add(c.width, other.width)
	return both
}

// within puts a limit around c. Hooks are exempt from it.
func (c cost) within(limit Bound) cost {
	if limit.Unbounded() {
		return c
	}
	limit = limit.pad(c.stop).plus(c.hooks)
	if limit.Unbounded() {
		c.elapsed.Gap, c.free.Gap = limit.Gap, limit.Gap
	}
	return c.atMost(limit)
}

func (c cost) atMost(limit Bound) cost {
	c.elapsed, c.free, c.work = c.elapsed.AtMost(limit), c.free.AtMost(limit), c.work.AtMost(limit.times(max(c.width, 1)))
	return c
}

// job is a number of runs with the same cost, which can go side by side.
type job struct {
	cost
	count int64
	// retried says that a run gives up its place in its template between attempts,
	// and pieces that it is more than one pod after another.
	retried, pieces bool
}

// batch gathers the jobs of a group of steps or of a DAG.
type batch struct {
	// all is the jobs side by side. A DAG replaces its times by the longest chain.
	all   cost
	count int64
	// sum and sumFree are the jobs one after the other.
	sum, sumFree Bound
	// wide says that some job runs several things at once, and chained that some
	// job waits for another.
	wide, chained bool
	// retried and pieces say that some job is so.
	retried, pieces bool
}

func (b *batch) add(j job) {
	if j.count == 0 {
		return
	}
	b.count, b.wide = add(b.count, j.count), b.wide || j.width > 1
	b.retried, b.pieces = b.retried || j.retried, b.pieces || j.pieces
	b.sum, b.sumFree = b.sum.plus(j.elapsed.times(j.count)), b.sumFree.plus(j.free.times(j.count))
	j.work, j.width = j.work.times(j.count), multiply(j.width, j.count)
	b.all = b.all.beside(j.cost)
}

// run is the cost of the batch when its template runs at most own jobs at once,
// and the workflow at most pods pods.
func (b *batch) run(own, pods int64) cost {
	c := b.all
	if b.count > own {
		c.elapsed, c.free = b.queued(c.elapsed, b.sum, own, b.retried), b.queued(c.free, b.sumFree, own, b.retried)
		if !b.wide {
			c.width = own
		}
	}
	switch {
	case c.width <= pods:
	case b.wide:
		c.elapsed = c.elapsed.AtLeast(shared(c.free, c.work, pods))
	default:
		c.elapsed = b.queued(b.all.free, b.sumFree, pods, b.pieces)
	}
	return c
}

// queued is the time for the batch's jobs to get through a number of slots.
// Jobs that do not depend on each other go in rounds. If they can lose their
// slot midway, an unlucky order takes longer, which the allowance covers.
func (b *batch) queued(longest, sum Bound, slots int64, loseSlot bool) Bound {
	anyOrder := shared(longest, sum, slots)
	if b.chained {
		return anyOrder
	}
	bound := anyOrder.AtMost(longest.times((b.count-1)/slots + 1))
	if loseSlot {
		bound.Padded = anyOrder.Padded
	}
	return bound
}

// shared is Graham's bound, which holds in whatever order Argo picks jobs: the
// longest chain waits only while every slot is busy with the rest of the work.
func shared(longest, work Bound, slots int64) Bound {
	rest := func(all, chain time.Duration) time.Duration { return max(0, all-chain) / time.Duration(slots) }
	return longest.plus(Bound{rest(work.Budget, longest.Budget), rest(work.Padded, longest.Padded), work.Gap})
}
