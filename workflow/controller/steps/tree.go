package steps

import (
	"slices"
	"strconv"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// setNodes gives each node a step and each step its place, and returns the IDs
// of those that are new or have changed.
func (w *Workflow) setNodes(nodes map[string]*api.Node) []string {
	var changed []string
	for id, s := range w.steps {
		if s.Node != nil && nodes[id] == nil {
			s.Node, s.limits = nil, boundLimits{}
			if s.Pod == nil {
				delete(w.steps, id)
			}
		}
		s.hold, s.held = nil, nil
	}
	clear(w.scopes)
	var holds []*api.Node
	for id, node := range nodes {
		if node == nil || id == "" {
			continue
		}
		if node.ID = id; isHold(node) {
			holds = append(holds, node)
			continue
		}
		if isFiller(id, nodes) {
			continue
		}
		s := w.step(id)
		if s.Node == nil {
			s.limits = boundLimits{}
		}
		if s.Node == nil || !sameState(s.Node, node) {
			changed = append(changed, id)
		}
		s.Node = node
		if s.boundary() || node.Type == api.NodeRetry || node.Type == api.NodePod && len(node.Children) > 0 {
			if w.scopes == nil {
				w.scopes = map[string]*Step{}
			}
			w.scopes[node.Name] = s
		}
	}
	for _, id := range changed {
		w.link(w.steps[id])
	}
	for _, hold := range holds {
		if s := w.steps[hold.BoundaryID]; s != nil && s.Node != nil && hold.ID == w.markerID(s) {
			s.hold, w.unsettled = hold, true
			s.held = s.heldFor()
		}
	}
	if len(holds) > 0 {
		return w.Live()
	}
	return changed
}

func (w *Workflow) step(id string) *Step {
	s := w.steps[id]
	if s == nil {
		s = &Step{ID: id, attempt: -1}
		w.steps[id] = s
	}
	return s
}

func sameState(a, b *api.Node) bool {
	causeA, _ := nodeCause(a)
	causeB, _ := nodeCause(b)
	return a.Phase == b.Phase && a.Message == b.Message && causeA == causeB && a.StartedAt == b.StartedAt && len(a.Children) == len(b.Children)
}

// link finds what encloses a step. Hooks and exit handlers have no parent,
// which exempts them from the limits around them.
func (w *Workflow) link(s *Step) {
	name := s.Name()
	s.parent, s.attempt = nil, -1
	if retried, number, ok := cutAttempt(name); ok && w.scopes[retried] != nil && !w.scopes[retried].boundary() {
		s.parent, s.attempt = w.scopes[retried], number
		if last := s.parent.last; last == nil || last.attempt <= number {
			s.parent.last, s.parent.limits = s, boundLimits{}
		}
		return
	}
	switch node := s.Node; {
	case node == nil:
		s.parent = w.enclosing(name)
	case s.hook():
	case node.BoundaryID == "":
		if node.ID == w.object.Name {
			s.parent = w.root
		}
	default:
		// A parent's name is shorter than its child's, so a forged status cannot make a loop.
		if parent := w.steps[node.BoundaryID]; parent != nil && parent.Node != nil && len(parent.Node.Name) < len(name) {
			s.parent = parent
		}
	}
}

// cutAttempt splits the name of an attempt, such as "wf.train(2)".
func cutAttempt(name string) (retried string, number int, ok bool) {
	open := strings.LastIndexByte(name, '(')
	if open < 0 || !strings.HasSuffix(name, ")") {
		return "", 0, false
	}
	number, err := strconv.Atoi(name[open+1 : len(name)-1])
	return name[:open], number, err == nil && number >= 0
}

// enclosing places a pod whose node is not visible, by its node's name.
func (w *Workflow) enclosing(name string) *Step {
	for end := len(name); ; {
		end = strings.LastIndexAny(name[:end], ".[(")
		if end < 0 {
			return w.root
		}
		if rest := name[end:]; strings.HasPrefix(rest, ".onExit") || strings.HasPrefix(rest, ".hooks.") {
			return nil
		}
		if scope := w.scopes[name[:end]]; scope != nil && scope.boundary() {
			return scope
		}
	}
}

// family lists, for each step, the steps that it encloses directly and the
// hooks that run inside it.
type family map[*Step][]*Step

func (w *Workflow) family() family {
	members := family{}
	for _, s := range w.steps {
		parent := s.parent
		if parent == nil && s.Node != nil && s.hook() {
			parent = w.steps[s.Node.BoundaryID]
		}
		if parent != nil {
			members[parent] = append(members[parent], s)
		}
	}
	for _, list := range members {
		slices.SortFunc(list, byID)
	}
	return members
}
