package sandbox

import (
	"errors"
	"os"
	"testing"
)

// errNotIsolated says why this process shares the machine's network. It is nil inside the
// namespaces.
var errNotIsolated = errors.New("sandbox.Isolate was not called")

// Isolate runs the program again in user, mount, network, PID, IPC, UTS and cgroup namespaces of
// its own. Call it first in main or TestMain. It returns in the new process, while the old one
// waits and exits with its status. Everything started inside shares one private loopback, and ends
// when the program does, however it ends.
//
// The checkout, the tools, the folders that `go test` writes to and the given paths keep their
// place inside. Other files are visible only if any user may read them.
//
// Where the machine allows no such namespaces, Isolate returns in the same process, and clusters
// have simulated nodes only.
func Isolate(paths ...string) { errNotIsolated = isolate(paths) }

// RequireRealNode skips the test if this machine cannot run a kubelet. With CI=true it fails the
// test instead.
func RequireRealNode(t testing.TB) {
	t.Helper()
	switch err := CheckRealNode(); {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
}
