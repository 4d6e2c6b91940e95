package compatibility_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// TestWhatTheReleaseStoredAsAGuest covers the footprint, the journal and the config file.
// The release repairs another deployer's objects, so only the footprint shows that a field came from its manifests.
func TestWhatTheReleaseStoredAsAGuest(t *testing.T) {
	const objects, config = "guest/objects.yaml", "testdata/scenario/config.yaml"
	observe := func(t *testing.T, s scene, r release, printed func(file, output string)) {
		printed("guest/history.json", output(t, 0, plugin(t, "history", "last", "--journal", r.path("guest/journal"), "-o", "json")))
		printed("guest/drifted.json", output(t, 1, s.plugin(t, "diff", "--config", config, "-f", upgraded, "-o", "json")))
	}
	eachRelease(t, func(t *testing.T, r release) {
		s := newScene(t, r, "guest")
		s.Apply(t, "pipeline", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: "+s.namespace+"}, data: {mode: lax}}")
		output(t, 0, s.plugin(t, "reconcile", "--config", config, "-f", installed, "--journal", r.path("guest/journal")))
		r.write(t, objects, s.dump(t, "Secret", "ConfigMap", "Deployment"))
		observe(t, s, r, func(file, output string) { r.write(t, file, output) })
	}, func(t *testing.T, r release) {
		if _, err := os.Stat(r.path("guest")); err != nil {
			t.Skip("the release had no footprint, journal or config file")
		}
		s := newScene(t, r, "guest")
		s.restore(t, r.read(t, objects))
		observe(t, s, r, func(file, output string) { r.wantNothingLost(t, file, output) })
		if pinned := testenv.ReadFile(t, r.path("guest/drifted.json")); !strings.Contains(pinned, ".data.dropped") || strings.Contains(pinned, "shop:2") {
			t.Errorf("the pinned report does not show the footprint and the ignore rule at work:\n%s", pinned)
		}
	})
}
