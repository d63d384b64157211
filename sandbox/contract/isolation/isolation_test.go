package isolation

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// lingerVariable makes the test binary isolate itself and linger, instead of running tests.
const lingerVariable = "TEST_LINGER"

// A view is what a process can see.
type view struct {
	Network       string
	Interfaces    int
	ReadsCheckout bool
	IDs           string
}

func look() view {
	network, _ := os.Readlink("/proc/self/ns/net")
	ids, _ := os.ReadFile("/proc/self/uid_map")
	_, err := os.ReadFile(filepath.Join(sandbox.Checkout(), "Makefile"))
	v := view{Network: network, ReadsCheckout: err == nil, IDs: string(ids)}
	devices, _ := net.Interfaces()
	for _, device := range devices {
		if device.Flags&net.FlagUp != 0 {
			v.Interfaces++
		}
	}
	return v
}

func TestMain(m *testing.M) {
	if os.Getenv(lingerVariable) == "" {
		m.Run()
		return
	}
	sandbox.Isolate()
	// This child leaves the session, so only the end of the namespaces can take it along.
	child := exec.Command("sleep", "40")
	child.Stdout = os.Stdout
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		log.Fatal(err)
	}
	_ = json.NewEncoder(os.Stdout).Encode(look())
	_ = child.Wait()
}

func TestEverythingEndsWithTheProgram(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			program, output, inside := startIsolated(t)
			if inside.Interfaces != 1 || !inside.ReadsCheckout || strings.Fields(inside.IDs)[1] == "0" {
				t.Errorf("got %+v, want loopback alone, the checkout, and no right of the machine's root", inside)
			}
			_ = program.Process.Signal(signal)
			if program.Wait() == nil {
				t.Error("the program's status was success")
			}
			if _, err := io.ReadAll(output); err != nil {
				t.Errorf("a process still holds the program's output: %v", err)
			}
		})
	}
}

func startIsolated(t *testing.T) (*exec.Cmd, io.Reader, view) {
	t.Helper()
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { output.Close() })
	program := exec.CommandContext(t.Context(), os.Args[0])
	program.Env = append(os.Environ(), lingerVariable+"=true")
	program.Stdout, program.Stderr = input, os.Stderr
	if err := program.Start(); err != nil {
		t.Fatal(err)
	}
	input.Close()
	_ = output.SetReadDeadline(time.Now().Add(30 * time.Second))
	var inside view
	if err := json.NewDecoder(output).Decode(&inside); err != nil {
		t.Fatal(err)
	}
	if inside.Network == look().Network {
		if os.Getenv("CI") == "true" {
			t.Fatal("the program was not isolated")
		}
		t.Skip("this machine allows no namespaces")
	}
	return program, output, inside
}

func TestClusterWithoutNamespaces(t *testing.T) {
	ctx := t.Context()
	cluster, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Stop()
	if _, err := cluster.AddRealNode(ctx, sandbox.NodeOptions{}); err == nil {
		t.Fatal("a kubelet started outside the namespaces")
	}
	if _, err := cluster.AddNode(ctx, sandbox.NodeOptions{}); err != nil {
		t.Fatal(err)
	}
	argo, err := cluster.StartArgo(ctx, sandbox.ArgoOptions{Env: []string{"DEFAULT_REQUEUE_TIME=500ms"}})
	if err != nil {
		t.Fatal(err)
	}
	submit := argo.CLI(ctx, "submit", "--wait", "--namespace", argo.Namespace, filepath.Join(sandbox.ArgoExamples(), "hello-world.yaml"))
	if output, err := submit.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}

	cluster.Stop()
	select {
	case <-argo.Exited():
	default:
		t.Error("Argo outlived the cluster")
	}
	if _, err := os.Stat(cluster.Kubeconfig); err == nil {
		t.Error("the cluster's files outlived it")
	}
}
