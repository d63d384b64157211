package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// privateTemp is TMPDIR inside the namespaces. It is in memory, so it leaves nothing behind.
const privateTemp = "/run/tmp"

// furnishNamespaces gives new namespaces the mounts and the network that a cluster needs.
func furnishNamespaces() error {
	workDir, err := unix.Getwd()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	for _, m := range []struct{ kind, path string }{
		{"proc", "/proc"},
		{"cgroup2", "/sys/fs/cgroup"},
		{"tmpfs", "/run"},
		{"tmpfs", "/var/lib"},
		{"tmpfs", "/var/log"},
	} {
		if err := mount(m.kind, m.path); err != nil {
			return err
		}
	}

	var shared []string
	if err := json.Unmarshal([]byte(os.Getenv(sharesVariable)), &shared); err != nil {
		return err
	}
	for i, path := range shared {
		if err := attachShare(lifelineFD+1+i, path); err != nil {
			return err
		}
	}
	// The kubelet's mounts have to reach the containers.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
		return fmt.Errorf("sharing mounts: %w", err)
	}
	return errors.Join(
		os.Chdir(workDir),
		os.Mkdir(privateTemp, 0o755),
		os.Setenv("TMPDIR", privateTemp),
		os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin"),
		unix.Sethostname([]byte("localhost")),
		raiseLoopback(),
	)
}

func mount(kind, path string) error {
	if err := unix.Mount(kind, path, kind, 0, ""); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", kind, path, err)
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
