package install

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func grants(t *testing.T, values string) []Grant {
	t.Helper()
	grants, err := Grants(render(t, own, values))
	if err != nil || len(grants) == 0 {
		t.Fatalf("no grants: %v", err)
	}
	return grants
}

func TestRolesAreNarrow(t *testing.T) {
	byName := []string{"secrets", "configmaps", "leases", "mutatingwebhookconfigurations"}
	for _, grant := range slices.Concat(grants(t, ""), grants(t, everything)) {
		switch {
		case strings.Contains(fmt.Sprint(grant), "*"):
			t.Errorf("%+v has a wildcard", grant)
		case slices.Contains(byName, grant.Resource) && grant.Name == "":
			t.Errorf("%+v is not restricted to a name", grant)
		case strings.HasPrefix(grant.Verb, "delete"), grant.Verb == "create" && grant.Resource != "events":
			t.Errorf("%+v makes or removes objects", grant)
		}
	}
}

func TestChosenNamespacesLeaveLittleClusterWide(t *testing.T) {
	var resources []string
	for _, grant := range grants(t, "{namespaces: [ml], argo: {clusterTemplates: false}}") {
		if grant.Namespace == "" {
			resources = append(resources, grant.Resource)
		}
	}
	if got, want := slices.Compact(resources), []string{"nodes", "mutatingwebhookconfigurations"}; !slices.Equal(got, want) {
		t.Errorf("the ClusterRole covers %v, want %v", got, want)
	}
}

func TestDryRunMayChangeOnlyItsOwnObjects(t *testing.T) {
	for _, grant := range grants(t, "dryRun: true") {
		if (grant.Verb == "patch" || grant.Verb == "update") && !strings.HasPrefix(grant.Name, Name) {
			t.Errorf("a dry run has %+v", grant)
		}
	}
}
