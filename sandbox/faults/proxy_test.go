package faults

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// proxy stands between one client and the API server, and misbehaves on demand.
type proxy struct {
	// kubeconfig leads through the proxy.
	kubeconfig string
	// shift moves every time that the client reads, and moves back every time that
	// it writes. To the client that is the same as its own clock being wrong.
	shift atomic.Int64
	// dateShift moves the Date header alone.
	dateShift atomic.Int64
	// failPercent is the share of requests, watches aside, that get 409, 429 or 500.
	failPercent, failed atomic.Int64
	// stall holds up all watches while it is locked.
	stall sync.RWMutex
}

func newProxy(t *testing.T, kubeconfig string) *proxy {
	t.Helper()
	p := &proxy{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	target, err := url.Parse(cluster.Config.Host)
	check(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	check(t, err)
	forward := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ModifyResponse: p.response,
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target); p.request(r.Out) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if watching(r) || rand.Int64N(100) >= p.failPercent.Load() {
			forward.ServeHTTP(w, r)
			return
		}
		code := []int{http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError}[p.failed.Add(1)%3]
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, "a fault of the test's making", code)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, forward.ErrorLog
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})

	config, err := clientcmd.LoadFromFile(kubeconfig)
	check(t, err)
	for _, c := range config.Clusters {
		c.Server, c.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	}
	check(t, clientcmd.WriteToFile(*config, p.kubeconfig))
	return p
}

func watching(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func (p *proxy) request(r *http.Request) {
	// Replies come as lines of plain JSON, in which times can be found.
	r.Header.Del("Accept-Encoding")
	if !strings.Contains(r.Header.Get("Accept"), "as=") {
		r.Header.Set("Accept", "application/json")
	}
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(shifted(body, -time.Duration(p.shift.Load()))))
	}
}

func (p *proxy) response(r *http.Response) error {
	if date, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		r.Header.Set("Date", date.Add(time.Duration(p.shift.Load()+p.dateShift.Load())).Format(http.TimeFormat))
	}
	if r.StatusCode != http.StatusSwitchingProtocols {
		r.Body = &lines{Closer: r.Body, source: bufio.NewReader(r.Body), proxy: p, watch: watching(r.Request)}
	}
	return nil
}

type lines struct {
	io.Closer
	source *bufio.Reader
	proxy  *proxy
	watch  bool
	line   []byte
	err    error
}

func (l *lines) Read(into []byte) (int, error) {
	if len(l.line) == 0 && l.err == nil {
		l.line, l.err = l.source.ReadBytes('\n')
		if l.watch {
			l.proxy.stall.RLock()
			defer l.proxy.stall.RUnlock()
		}
		l.line = shifted(l.line, time.Duration(l.proxy.shift.Load()))
	}
	n := copy(into, l.line)
	if l.line = l.line[n:]; len(l.line) > 0 {
		return n, nil
	}
	return n, l.err
}

// times matches a time as Kubernetes writes it, or in milliseconds as our records do.
var times = regexp.MustCompile(`2\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d|\\":[12]\d{12}\b`)

// shifted keeps the length of what it changes, so it is safe on protobuf too.
func shifted(data []byte, by time.Duration) []byte {
	if by == 0 {
		return data
	}
	return times.ReplaceAllFunc(data, func(match []byte) []byte {
		const layout = "2006-01-02T15:04:05"
		if at, err := time.Parse(layout, string(match)); err == nil {
			return []byte(at.Add(by).Format(layout))
		}
		millis, _ := strconv.ParseInt(string(match[3:]), 10, 64)
		return fmt.Appendf(nil, `\":%d`, millis+by.Milliseconds())
	})
}
