package live

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
	"github.com/argo-timeouts/argo-timeouts/sandbox/install"
)

// What `go install` gives runs from any folder, here with the chart's rights.
func TestGoInstall(t *testing.T) {
	t.Parallel()
	team := newTeam(t, startArgo(t, "outside"), "visitors")
	kubeconfig, err := install.Kubeconfig(t.Context(), cluster, "outside", nil)
	check(t, err)
	webhook, webhookErr := sandbox.FreePort()
	health, healthErr := sandbox.FreePort()
	check(t, errors.Join(webhookErr, healthErr))

	var log strings.Builder
	controller := exec.CommandContext(t.Context(), built("argo-timeouts"), "controller", "--argo-namespace=outside", "--metrics-address=0",
		fmt.Sprintf("--webhook-url=https://127.0.0.1:%d", webhook), fmt.Sprintf("--health-address=127.0.0.1:%d", health))
	controller.Dir, controller.Env, controller.Stderr = t.TempDir(), []string{"KUBECONFIG=" + kubeconfig}, &log
	check(t, controller.Start())
	defer func() {
		if err := errors.Join(controller.Process.Signal(syscall.SIGTERM), controller.Wait()); err != nil || t.Failed() {
			t.Errorf("the controller ended with %v:\n%s", err, &log)
		}
	}()
	eventually(t, func() error {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/readyz", health))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New("/readyz says " + response.Status)
		}
		return nil
	})
	team.wantTakeover(t, true)
	team.submit(t, "waits", unschedulable+", pendingTimeout: 2s")
	team.awaitFailure(t, "waits", "PendingTimeout: 2s", 2*time.Second, onTime)
	requests(t, "outside")
}
