package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

const (
	// idCount is how many ids containers expect to have.
	idCount = 65536
	// unusedID starts a range above those that distributions hand to users and containers.
	unusedID = 1<<31 - 2*idCount
)

// startMapped starts cmd as root of its new user namespace, with no more rights on the machine than
// an ordinary user has.
func startMapped(cmd *exec.Cmd) error {
	attr := cmd.SysProcAttr
	if os.Geteuid() == 0 {
		// The machine's root stays unmapped: a kubelet with that id could change global sysctls.
		ids := []syscall.SysProcIDMap{{HostID: unusedID, Size: idCount}}
		attr.UidMappings, attr.GidMappings = ids, ids
		attr.GidMappingsEnableSetgroups = true
		attr.Credential = &syscall.Credential{}
		return cmd.Start()
	}

	firstUID, hasUIDs := subordinateIDs("/etc/subuid")
	firstGID, hasGIDs := subordinateIDs("/etc/subgid")
	if _, err := exec.LookPath("newuidmap"); err != nil || !hasUIDs || !hasGIDs {
		// One id is enough for a private network, though not for containers.
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		return cmd.Start()
	}

	if err := cmd.Start(); err != nil {
		return err
	}
	mapIDs := func(tool string, own int, first string) error {
		pid, others := strconv.Itoa(cmd.Process.Pid), strconv.Itoa(idCount-1)
		return run(exec.Command(tool, pid, "0", strconv.Itoa(own), "1", "1", first, others))
	}
	err := errors.Join(mapIDs("newuidmap", os.Geteuid(), firstUID), mapIDs("newgidmap", os.Getegid(), firstGID))
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

// subordinateIDs returns the start of a range in file that is this user's and is large enough.
func subordinateIDs(file string) (first string, ok bool) {
	me, err := user.Current()
	if err != nil {
		return "", false
	}
	text, _ := os.ReadFile(file) // A missing file grants nothing.
	for line := range strings.FieldsSeq(string(text)) {
		fields := strings.Split(line, ":")
		if len(fields) != 3 || (fields[0] != me.Username && fields[0] != me.Uid) {
			continue
		}
		if count, _ := strconv.Atoi(fields[2]); count >= idCount-1 {
			return fields[1], true
		}
	}
	return "", false
}

// checkIDRange says whether this user namespace has the ids that containers need.
func checkIDRange() error {
	text, err := os.ReadFile("/proc/self/uid_map")
	if err != nil {
		return err
	}
	total := 0
	for line := range strings.Lines(string(text)) {
		var inside, outside, count int
		if _, err := fmt.Sscan(line, &inside, &outside, &count); err != nil {
			return err
		}
		total += count
	}
	if total < idCount {
		return errors.New("containers need newuidmap, and a range for this user in /etc/subuid and /etc/subgid")
	}
	return nil
}
