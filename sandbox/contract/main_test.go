package contract

import (
	"context"
	"log"
	"testing"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

const namespace = "contract"

var (
	cluster *sandbox.Cluster
	// promptArgo reacts to a change at once. idleArgo creates a workflow's first pod and then leaves
	// it alone, so that what happens to the pod is the node's doing.
	promptArgo, idleArgo *sandbox.Argo
)

func TestMain(m *testing.M) {
	sandbox.Isolate()
	ctx := context.Background()
	var err error
	if cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	if err := furnish(ctx); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func furnish(ctx context.Context) (err error) {
	if err := cluster.CreateNamespace(ctx, namespace); err != nil {
		return err
	}
	if promptArgo, err = startArgo(ctx, "prompt", "500ms"); err != nil {
		return err
	}
	if idleArgo, err = startArgo(ctx, "idle", "1h"); err != nil {
		return err
	}
	if _, err := cluster.AddNode(ctx, sandbox.NodeOptions{Name: sandbox.NodeSimulated}); err != nil {
		return err
	}
	if sandbox.CheckRealNode() == nil {
		_, err = cluster.AddRealNode(ctx, sandbox.NodeOptions{})
	}
	return err
}

func startArgo(ctx context.Context, name, requeue string) (*sandbox.Argo, error) {
	return cluster.StartArgo(ctx, sandbox.ArgoOptions{Namespace: name, InstanceID: name, Env: []string{"DEFAULT_REQUEUE_TIME=" + requeue}})
}

// onBothNodes runs the same test, with the same expectations, on each kind of node.
func onBothNodes(t *testing.T, test func(t *testing.T, node string)) {
	t.Parallel()
	for _, node := range []string{sandbox.NodeSimulated, sandbox.NodeReal} {
		t.Run(node, func(t *testing.T) {
			if node == sandbox.NodeReal {
				sandbox.RequireRealNode(t)
			}
			t.Parallel()
			test(t, node)
		})
	}
}
