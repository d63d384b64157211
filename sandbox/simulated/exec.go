package simulated

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// killPattern matches the two commands with which Argo signals a container's first process.
var killPattern = regexp.MustCompile(`\bkill -?(\d+) 1$`)

// execHandler serves the kubelet's exec endpoint for one purpose: Argo stops daemons, sidecars and
// the steps of a stopped workflow by running `kill` in their containers.
func (n *Node) execHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		kill := killPattern.FindStringSubmatch(strings.Join(r.URL.Query()[corev1.ExecCommandParam], " "))
		worker := n.workerOf(r.PathValue("namespace"), r.PathValue("pod"))
		switch {
		case n.dead.Load():
			http.Error(w, "the node is down", http.StatusServiceUnavailable)
		case kill == nil:
			http.Error(w, "a simulated node runs no command but kill", http.StatusNotImplemented)
		case worker == nil:
			http.NotFound(w, r)
		default:
			signal, _ := strconv.Atoi(kill[1])
			worker.signal(r.PathValue("container"), syscall.Signal(signal))
			reportSuccess(w, r)
		}
	})
	return mux
}

func (n *Node) workerOf(namespace, name string) *worker {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.workers {
		if pod := w.latest.Load(); pod.Name == name && pod.Namespace == namespace {
			return w
		}
	}
	return nil
}

func (w *worker) signal(container string, signal syscall.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pod == nil {
		return
	}
	if c := w.pod.container(container); c != nil {
		c.signal(signal, time.Now())
		w.resync.Store(true)
		notify(w.wake)
	}
}

// reportSuccess speaks just enough of the exec protocol to say that a command printed nothing and
// succeeded: it closes each stream that the client opens, with a status on the one for errors.
func reportSuccess(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return // Handshake has replied.
	}
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
		go func() {
			defer stream.Close()
			<-accepted
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
				_ = json.NewEncoder(stream).Encode(metav1.Status{Status: metav1.StatusSuccess})
			}
		}()
		return nil
	})
	if connection == nil {
		return
	}
	defer connection.Close()
	connection.SetIdleTimeout(remotecommand.DefaultStreamCreationTimeout)
	<-connection.CloseChan()
}
