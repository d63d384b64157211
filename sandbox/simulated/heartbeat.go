package simulated

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1apply "k8s.io/client-go/applyconfigurations/coordination/v1"
)

const heartbeatPeriod = 3 * time.Second

// heartbeat renews the node's lease and keeps its conditions true. What fails is tried again at the
// next beat.
func (n *Node) heartbeat(ctx context.Context) {
	ticker := time.NewTicker(heartbeatPeriod)
	defer ticker.Stop()
	for {
		if !n.dead.Load() {
			_ = n.renewLease(ctx)
			_ = n.reportConditions(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-n.beat:
		}
	}
}

func (n *Node) renewLease(ctx context.Context) error {
	lease := coordinationv1apply.Lease(n.Name, corev1.NamespaceNodeLease).WithSpec(coordinationv1apply.LeaseSpec().
		WithHolderIdentity(n.Name).
		WithLeaseDurationSeconds(int32(4 * heartbeatPeriod.Seconds())).
		WithRenewTime(metav1.NewMicroTime(n.stamp(time.Now()).Time)))
	_, err := n.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "kubelet"})
	return err
}

func (n *Node) reportConditions(ctx context.Context) error {
	node, err := n.client.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	conditions := n.conditions()
	if slices.EqualFunc(node.Status.Conditions, conditions, func(a, b corev1.NodeCondition) bool { return a.Status == b.Status }) {
		return nil
	}
	node.Status.Conditions = conditions
	_, err = n.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

func (n *Node) conditions() []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if n.notReady.Load() {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "container runtime is down"
	}
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	}
	now := n.stamp(time.Now())
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, now
	}
	return conditions
}
