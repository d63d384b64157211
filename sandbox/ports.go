package sandbox

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
)

const (
	loopback = "127.0.0.1"
	// Ports are taken from below the range that the kernel gives to outgoing connections, so that
	// one stays free while its program restarts.
	firstPort, portCount = 20000, 10000
)

var givenPorts sync.Map

// FreePort returns a loopback port that nothing listens on, and never the same one twice.
func FreePort() (int, error) {
	for _, i := range rand.Perm(portCount) {
		if _, given := givenPorts.LoadOrStore(firstPort+i, true); !given && portIsFree(firstPort+i) {
			return firstPort + i, nil
		}
	}
	return 0, errors.New("no loopback port is free")
}

func portIsFree(port int) bool {
	listener, err := net.Listen("tcp", loopbackAddress(port))
	return err == nil && listener.Close() == nil
}

func loopbackAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// blockPort keeps other programs from listening on a port for as long as this one runs. It binds
// the port without listening, so nothing is exposed. A port that is taken is blocked already.
func blockPort(port int) {
	// An IPv6 socket covers IPv4 too.
	if bind(syscall.AF_INET6, &syscall.SockaddrInet6{Port: port}) != nil {
		_ = bind(syscall.AF_INET, &syscall.SockaddrInet4{Port: port})
	}
}

func bind(family int, address syscall.Sockaddr) error {
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(socket)
	if err = syscall.Bind(socket, address); err != nil {
		_ = syscall.Close(socket)
	}
	return err
}
