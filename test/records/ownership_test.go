package records_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// withFiles returns the scene with a manifest as its only source.
func (s scene) withFiles(manifest string) *scene {
	file := filepath.Join(s.t.TempDir(), "all.yaml")
	if err := os.WriteFile(file, []byte(manifest), 0o600); err != nil {
		s.t.Fatal(err)
	}
	s.options.From, s.options.Namespace, s.options.Manifests = nil, "", &reconcilers.Manifests{Files: []string{file}, Namespace: s.namespace}
	return &s
}

func (s *scene) upgrade(version testenv.Helm, manifest string) {
	s.t.Helper()
	s.helm(version, "upgrade", "--install", "app", testenv.Chart(s.t, map[string]string{"templates/all.yaml": manifest}))
}

func TestWhatFilesAddToAReleaseIsDriftAgainstIt(t *testing.T) {
	underEachHelm(t, func(t *testing.T, version testenv.Helm) {
		s := newScene(t, "helm")
		released := deployment("web", "", "args: [first]")
		s.upgrade(version, released)
		s.edit("Deployment", "web", "[{op: remove, path: /spec/template/spec/containers/0/args}]")
		files := s.withFiles(released + "      - {name: root, image: root, securityContext: {privileged: true}}\n")
		s.wantFindings(files.repair())
		wantNoText(t, files.diff(), "NotHandedBack")

		found := s.diff()
		s.wantFindings(found, "Modified Deployment web")
		wantText(t, found, "containers[name=root]")
		// What the files only restored is Helm's again.
		s.upgrade(version, strings.Replace(released, "first", "second", 1))
		s.wantFindings(s.repair())
		wantNoText(t, s.field("Deployment", "web", "spec"), "root", "first")
	})
}

func TestMissingObjectGoesToTheProgramThatInstalledItsRelease(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("installer", record{name: "app", manifest: configMap("kept", "a: b") + configMap("deleted", "a: b")})
	s.Delete(t, s.ref("ConfigMap", "deleted"))
	s.wantFindings(s.repair())
	if entries := s.Get(t, s.ref("ConfigMap", "deleted")).GetManagedFields(); len(entries) != 1 || entries[0].Manager != "installer" {
		t.Errorf("its managers are %s", asJSON(entries))
	}
}

func TestHotFixThatTheChartAdoptedIsHandedToHelm(t *testing.T) {
	s := newScene(t, "helm")
	s.upgrade(testenv.Helm4, configMap("app", "mode: first, size: small"))
	s.edit("ConfigMap", "app", "{metadata: {labels: {note: kept}}, data: {mode: fixed}}")
	s.upgrade(testenv.Helm4, configMap("app", "mode: fixed, size: small"))
	found := s.diff()
	s.wantFindings(found)
	wantText(t, found.Clusters[0].Warnings, "NotHandedBack", person)

	s.wantFindings(s.repair())
	wantNoText(t, s.diff(), "NotHandedBack")
	s.upgrade(testenv.Helm4, configMap("app", "mode: third, size: small"))
	s.wantField("kept", "ConfigMap", "app", "metadata", "labels", "note")
}
