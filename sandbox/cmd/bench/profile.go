package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// profileCPU saves CPU profiles of our controller and of the API server, for a span
// that starts after a delay.
func (r *rig) profileCPU(ctx context.Context, name string, delay, span time.Duration) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return
	}
	endpoint := fmt.Sprintf("profile?seconds=%.0f", max(span.Seconds(), 1))
	var both sync.WaitGroup
	both.Go(func() { r.profile(ctx, name, endpoint) })
	saveProfile(ctx, r.Config, name+"-apiserver", endpoint)
	both.Wait()
}

// profile saves one of our controller's profiles.
func (r *rig) profile(ctx context.Context, name, endpoint string) {
	if r.timeouts != nil {
		saveProfile(ctx, &rest.Config{Host: "http://" + r.pprof}, name, endpoint)
	}
}

// saveProfile does nothing unless profiles were asked for.
func saveProfile(ctx context.Context, server *rest.Config, name, endpoint string) {
	if *pprof == "" {
		return
	}
	data, err := download(ctx, server, "/debug/pprof/"+endpoint)
	if err = errors.Join(err, os.WriteFile(filepath.Join(*pprof, name+".pprof"), data, 0o600)); err != nil {
		fmt.Fprintln(os.Stderr, "bench: profile:", err)
	}
}

func download(ctx context.Context, server *rest.Config, path string) ([]byte, error) {
	client, err := rest.HTTPClientFor(server)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.Host+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return io.ReadAll(response.Body)
}
