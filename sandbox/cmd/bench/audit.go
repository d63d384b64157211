package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, verbs: [get, list, create, update, patch, delete, deletecollection], namespaces: [` + namespace + `]}
`

func (r *rig) auditArgs() ([]string, error) {
	policy := filepath.Join(r.folder, "policy.yaml")
	return []string{"--audit-policy-file=" + policy, "--audit-log-path=" + filepath.Join(r.folder, "audit.log"), "--audit-log-maxsize=10000"},
		os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// requests is what the API server's audit log says of the benchmark's namespace.
type requests struct {
	argoWrites, ourWrites, ourReads int
	// created is when the request for each pod arrived, which is never after its creation.
	created map[string]time.Time
}

// settledRequests waits until we have stopped writing, as Events and records come after the stops.
func (r *rig) settledRequests(ctx context.Context, since time.Time) (found requests, err error) {
	found.ourWrites = -1
	err = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(context.Context) (bool, error) {
		before := found.ourWrites
		found, err = r.requests(since)
		return found.ourWrites == before, err
	})
	return found, err
}

func (r *rig) requests(since time.Time) (requests, error) {
	found := requests{created: map[string]time.Time{}}
	file, err := os.Open(filepath.Join(r.folder, "audit.log"))
	if err != nil {
		return found, err
	}
	defer func() { _ = file.Close() }()
	for decoder := json.NewDecoder(file); ; {
		var event struct {
			Verb, UserAgent          string
			ObjectRef                struct{ Resource, Subresource, Name string }
			RequestReceivedTimestamp time.Time
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		} else if err != nil {
			return found, err
		}
		read := event.Verb == "get" || event.Verb == "list"
		switch ours := strings.HasPrefix(event.UserAgent, "argo-timeouts/"); {
		case event.RequestReceivedTimestamp.Before(since):
		case ours && read:
			found.ourReads++
		case ours:
			found.ourWrites++
		case !read && strings.Contains(event.UserAgent, "argo-controller"):
			found.argoWrites++
			pod := event.ObjectRef
			if _, again := found.created[pod.Name]; !again && event.Verb == "create" && pod.Resource == "pods" {
				found.created[pod.Name] = event.RequestReceivedTimestamp
			}
		}
	}
}
