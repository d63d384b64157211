package steps

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// An expired DAG or steps node cannot just be failed. Argo would release its
// lock while its pods still ran, and would never again visit the nodes inside it
// to release their locks or run their hooks. Nor can its pods be stopped first,
// or Argo would start what depends on their failure.
//
// So it first gets a hold: a node that Argo takes for a hook that has not
// finished. Argo starts no task after one that has such a hook, and ends no
// group or DAG with such a child. Then the pods are stopped. If locks or hooks
// need it, Argo gets one more pass. Last, the hold goes and the node is failed.
// The hold carries the expiry, so any replica can finish what another began.

const (
	markerSuffix = ".hooks.argo-timeouts"
	fillerInfix  = ".turn-"
	maxFillers   = 1000
)

// markerID is the id of the hold of a step, and of the tombstone that it may
// become. Argo finds a node by this hash of its name.
func (w *Workflow) markerID(s *Step) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(s.Name() + markerSuffix))
	return fmt.Sprintf("%s-%d", w.object.Name, hash.Sum32())
}

func isHold(node *api.Node) bool {
	return node != nil && node.Type == api.NodeSkipped && !node.Phase.Ended() && strings.HasSuffix(node.Name, markerSuffix)
}

// isFiller reports whether a node is one of those with which a hold takes up its
// template's parallelism, so that no task that waits for a turn gets one.
func isFiller(id string, nodes map[string]*api.Node) bool {
	hold, _, found := strings.Cut(id, fillerInfix)
	return found && isHold(nodes[hold])
}

// heldFor reads the expiry that a step is being held for, and gives nil if it is not.
func (s *Step) heldFor() *api.Expiry {
	if s.hold.Inputs == nil || len(s.hold.Inputs.Parameters) != 1 || s.hold.Inputs.Parameters[0].Value == nil {
		return nil
	}
	// argo retry gives a node another start, and keeps a hold from the run before.
	if s.hold.Phase == api.PhasePending && s.hold.StartedAt != s.Node.StartedAt {
		return nil
	}
	var expiry api.Expiry
	if json.Unmarshal([]byte(*s.hold.Inputs.Parameters[0].Value), &expiry) != nil {
		return nil
	}
	return plausible(expiry)
}

func byID(a, b *Step) int { return strings.Compare(a.ID, b.ID) }

func nodePath(id string, fields ...string) api.Pointer { return api.Pointer("").To(id).To(fields...) }

func (p *planner) edit(operations ...api.Operation) {
	p.plan.Nodes = append(p.plan.Nodes, operations...)
}

// drain moves an expired DAG or steps node on, and reports whether it is failed now.
// stopped says that nothing inside it runs any more, hooks aside.
func (p *planner) drain(s *Step, expiry *api.Expiry, stopped bool) bool {
	if stopped && (!p.needsPass(s) || p.passed(s, expiry)) {
		p.fail(s, expiry)
		return true
	}
	hold := p.marker(s, expiry)
	if s.held == nil {
		value := api.Scalar(encode(*expiry))
		hold.Phase, hold.NodeFlag = api.PhasePending, &api.NodeFlag{Hooked: true}
		hold.Inputs = &api.Parameters{Parameters: []api.Parameter{{Name: "expiry", Value: &value}}}
		for i := range p.turns(s) {
			suffix := fillerInfix + strconv.Itoa(i)
			filler := api.Node{ID: hold.ID + suffix, Name: hold.Name + suffix, DisplayName: hold.DisplayName, Type: api.NodeSteps, Phase: api.PhasePending, BoundaryID: s.ID, NodeFlag: hold.NodeFlag}
			hold.Children = append(hold.Children, filler.ID)
			p.edit(api.Set(nodePath(filler.ID), filler))
		}
		p.edit(api.Set(nodePath(hold.ID), hold))
	}
	if stopped && (s.held == nil || s.hold.Phase == api.PhasePending) {
		// Argo fills in a missing start when it gets to a node, which tells us that it has.
		p.edit(api.Set(nodePath(hold.ID, "phase"), api.PhaseRunning), api.Set(nodePath(s.ID, "startedAt"), json.RawMessage("null")))
	}
	if s.is(api.NodeDAG) {
		p.adopt(s, hold.ID)
	}
	for _, member := range p.members[s] {
		// Argo would take a live Retry node with such a child for one that needs another attempt.
		retrying := (member.last != nil || member.is(api.NodeRetry)) && !member.Ended() && p.plan.failed[member] == nil
		task := s.is(api.NodeDAG) && member.parent == s && member.Node != nil && !retrying
		if task || member.is(api.NodeStepGroup) && !member.Ended() {
			p.adopt(member, hold.ID)
		}
	}
	return false
}

func (p *planner) marker(s *Step, expiry *api.Expiry) api.Node {
	return api.Node{
		ID: p.markerID(s), Name: s.Node.Name + markerSuffix, DisplayName: string(expiry.Reason), Type: api.NodeSkipped,
		BoundaryID: s.ID, Message: expiry.Message, StartedAt: s.Node.StartedAt,
	}
}

func (p *planner) hasHooks(s *Step) bool {
	if template := p.Template(s); template.Template != nil {
		for call := range template.Calls() {
			if call.OnExit != "" || len(call.Hooks) > 0 {
				return true
			}
		}
	}
	return false
}

// turns is how many fillers a hold needs. Hooks need turns too, so with those a
// waiting task may get one, and is stopped as it appears.
func (p *planner) turns(s *Step) int {
	template := p.Template(s).Template
	if template == nil || p.hasHooks(s) {
		return 0
	}
	turns, _ := p.resolved().Inherited(template).Parallelism.Int()
	return int(min(turns, maxFillers))
}

// needsPass reports whether Argo has locks to release or hooks to run inside a node.
func (p *planner) needsPass(s *Step) bool {
	members := p.members[s]
	return len(members) > 0 && p.hasHooks(s) || slices.ContainsFunc(members, func(member *Step) bool { return p.bound(member).template.locks })
}

// passed reports whether Argo has been through a node since all inside it
// stopped, and the hooks which that started have ended.
func (p *planner) passed(s *Step, expiry *api.Expiry) bool {
	if s.hold == nil || s.hold.Phase != api.PhaseRunning || s.Node.StartedAt == "" {
		return false
	}
	heldAt := p.world.Offset().Latest(expiry.At.Time())
	return !slices.ContainsFunc(p.members[s], func(member *Step) bool {
		// Waiting for what got a turn since would only give the next task one.
		latecomer := member.start.After(heldAt) && !member.hook() && !p.bound(member).template.locks
		return member.Node != nil && !member.structural() && !member.Node.Phase.Ended() && !latecomer
	})
}

// fail fails a node whose insides have stopped.
func (p *planner) fail(s *Step, expiry *api.Expiry) {
	p.setEnd(s, api.PhaseFailed, expiry.Message)
	p.plan.failed[s] = expiry
	var outbound []string
	for _, member := range p.members[s] {
		switch {
		case member.parent != s || member.Node == nil:
		case member.structural():
			if !member.Ended() {
				p.setEnd(member, api.PhaseFailed, expiry.Message)
			}
		case p.plan.failed[member] != nil || member.podEnded == corev1.PodFailed || member.Node.Phase == api.PhaseFailed:
			outbound = append(outbound, member.ID)
		}
	}
	// Argo hangs what follows a node under that node's outbound ones, and takes the
	// phase of the branch from them. With none it would wait for ever.
	tombstone := s.boundary() && len(outbound) == 0 || s.is(api.NodeRetry) && s.last == nil
	if s.hold != nil {
		p.unhold(s, tombstone)
	}
	if tombstone {
		marker := p.marker(s, expiry)
		marker.Phase, marker.StartedAt, marker.FinishedAt = api.PhaseFailed, p.stamp, p.stamp
		p.edit(api.Set(nodePath(marker.ID), marker))
		p.adopt(s, marker.ID)
		outbound = []string{marker.ID}
	}
	if s.boundary() {
		p.edit(api.Set(nodePath(s.ID, "outboundNodes"), outbound))
	}
}

func (p *planner) setEnd(s *Step, phase api.Phase, message string) {
	p.edit(api.Set(nodePath(s.ID, "phase"), phase), api.Set(nodePath(s.ID, "message"), message), api.Set(nodePath(s.ID, "finishedAt"), p.stamp))
	if s.Node.SynchronizationStatus != nil {
		p.edit(api.Remove(nodePath(s.ID, "synchronizationStatus")))
	}
}

// unhold takes a hold out of the graph, and gives the held node its start back.
func (p *planner) unhold(s *Step, keepNode bool) {
	for _, other := range append([]*Step{s}, p.members[s]...) {
		if children := p.childrenOf(other); slices.Contains(children, s.hold.ID) {
			p.children[other] = slices.DeleteFunc(slices.Clone(children), func(id string) bool { return id == s.hold.ID })
		}
	}
	if s.hold.Phase == api.PhaseRunning && s.hold.StartedAt != "" {
		p.edit(api.Set(nodePath(s.ID, "startedAt"), s.hold.StartedAt))
	}
	for _, id := range s.hold.Children {
		if strings.HasPrefix(id, s.hold.ID+fillerInfix) {
			p.edit(api.Remove(nodePath(id)))
		}
	}
	if !keepNode {
		p.edit(api.Remove(nodePath(s.hold.ID)))
	}
}

func (p *planner) childrenOf(s *Step) []string {
	if children, changed := p.children[s]; changed || s.Node == nil {
		return children
	}
	return s.Node.Children
}

func (p *planner) adopt(s *Step, child string) {
	if children := p.childrenOf(s); !slices.Contains(children, child) {
		p.children[s] = append(slices.Clone(children), child)
	}
}

func (p *planner) writeChildren() {
	for _, s := range slices.SortedFunc(maps.Keys(p.children), byID) {
		p.edit(api.Set(nodePath(s.ID, "children"), p.children[s]))
	}
}
