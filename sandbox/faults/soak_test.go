package faults

import (
	"errors"
	"flag"
	"math/rand/v2"
	"testing"
	"time"
)

var (
	soakSteps = flag.Int("soak.steps", 80, "steps to run through the soak")
	soakSeed  = flag.Uint64("soak.seed", 1, "seed of the soak's workflows and faults")
)

// TestSoak mixes all faults. It restarts the API server, so it runs alone.
func TestSoak(t *testing.T) {
	s := newSite(t, "soak", nil, 10*time.Minute)
	s.node.SetClockOffset(-10 * time.Minute)
	s.timeouts = s.replica("--certificate-lifetime=40s")
	freeze := func(random *rand.Rand) {
		s.outage(func() {
			_ = s.timeouts.Freeze()
			s.last(time.Duration(1+random.IntN(6)) * time.Second)
			_ = s.timeouts.Thaw()
		})
	}
	restartAPIServer := func(*rand.Rand) {
		s.outage(func() {
			// Argo would lose its lease and restart too. It has to: it never again looks
			// at a workflow whose last update failed.
			if err := errors.Join(cluster.APIServer.Restart(s.Context()), s.argo.Restart(s.Context())); err != nil {
				s.Error(err)
			}
			s.last(30 * time.Second) // The longest that client-go waits to watch again.
		})
	}
	faults := []func(*rand.Rand){s.kill, s.kill, s.stallWatches, s.failRequests, freeze}
	turn := 0
	s.exercise(*soakSeed, *soakSteps, func(random *rand.Rand) {
		if turn++; turn%20 == 2 {
			restartAPIServer(random)
		} else {
			faults[random.IntN(len(faults))](random)
		}
	})
}
