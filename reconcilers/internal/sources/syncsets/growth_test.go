package syncsets_test

import (
	"fmt"
	"strings"
	"testing"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func TestMappedSecretsAreReadTogether(t *testing.T) {
	b := newBed(t)
	const count = 100
	var sources, mappings strings.Builder
	for i := range count {
		fmt.Fprintf(&sources, "---\n{apiVersion: v1, kind: Secret, metadata: {name: source-%d}, stringData: {password: %s}}\n", i, password)
		fmt.Fprintf(&mappings, "{sourceRef: {name: source-%d}, targetRef: {name: copy-%[1]d, namespace: TARGET}},", i)
	}
	b.Load(sources.String())
	b.add("many", "secretMappings: ["+mappings.String()+"]")
	ft.Equal(t, "missing copies", count, len(ft.Drift(b.Check())))
	if requests := b.ToManagement.Requests(); len(requests) > count/4 {
		t.Errorf("%d requests to the hub for %d Secrets: %v", len(requests), count, requests)
	}
}
