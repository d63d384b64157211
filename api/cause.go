package api

import "fmt"

// Cause says why a step is not making progress.
type Cause uint8

// The causes. Those up to CauseUnschedulable are waits for capacity.
const (
	CauseNone Cause = iota
	CauseLock
	CauseQuota
	CauseGated
	CauseUnschedulable
	CauseImagePull
	CauseConfig
	CauseMount
	CauseNetwork
	CauseInit
	CauseNodeLost
)

var causeNames = [...]string{"", "lock", "quota", "gated", "unschedulable", "image-pull", "config", "mount", "network", "init", "node-lost"}

// Causes lists every cause but CauseNone.
func Causes() []Cause {
	causes := make([]Cause, 0, len(causeNames)-1)
	for c := CauseLock; int(c) < len(causeNames); c++ {
		causes = append(causes, c)
	}
	return causes
}

// String is the name that users write, and empty for CauseNone.
func (c Cause) String() string { return causeNames[c] }

// IsCapacity reports whether c is a wait for capacity. Only those can be expected.
func (c Cause) IsCapacity() bool { return c >= CauseLock && c <= CauseUnschedulable }

// MarshalText writes the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a cause's name.
func (c *Cause) UnmarshalText(text []byte) error {
	for i, name := range causeNames {
		if name == string(text) {
			*c = Cause(i)
			return nil
		}
	}
	return fmt.Errorf("unknown cause %q", text)
}
