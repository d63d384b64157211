package sandbox

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
)

// startEtcd runs etcd in this process and returns its address. It listens on a socket in the
// cluster's folder, which other users cannot reach.
func (c *Cluster) startEtcd(ctx context.Context) (string, error) {
	clients := url.URL{Scheme: "unix", Path: c.path("etcd.sock")}
	config := embed.NewConfig()
	config.Dir = c.path("etcd")
	config.UnsafeNoFsync = true
	config.QuotaBackendBytes = 8 << 30
	config.ListenClientUrls = []url.URL{clients}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.LogLevel = "warn"
	config.LogOutputs = []string{filepath.Join(c.LogDir, "etcd.log")}

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", fmt.Errorf("starting etcd: %w", err)
	}
	c.onStop(etcd.Close)
	select {
	case <-etcd.Server.ReadyNotify():
		return clients.String(), nil
	case <-ctx.Done():
		return "", fmt.Errorf("starting etcd: %w", ctx.Err())
	}
}
