// Package records_test checks a cluster against its own records, beside the real
// Helm and kubectl: releases, last-applied annotations, and what was made by hand.
package records_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const person = "kubectl-edit"

// A scene is a namespace of its own, and a way to check it through a proxy.
type scene struct {
	*testenv.Cluster
	t         *testing.T
	namespace string
	proxy     *testenv.Proxy
	config    *rest.Config
	options   reconcilers.Options
}

func newScene(t *testing.T, from ...string) *scene {
	t.Helper()
	server := testenv.ServerWith(t, envtest.ClusterOptions{
		Name: "records", Controllers: []string{"deployment", "replicaset", "statefulset", "serviceaccount", "endpoint", "endpointslice"},
	})
	s := &scene{Cluster: server, t: t, namespace: server.Namespace(t), proxy: testenv.NewProxy(t, server.Config())}
	s.config, s.options = s.proxy.Config(), reconcilers.Options{From: from, Namespace: s.namespace}
	return s
}

// from returns the scene with other sources.
func (s scene) from(sources ...string) *scene {
	s.options.From = sources
	return &s
}

// everywhere returns the scene without its limit to one namespace.
func (s scene) everywhere() *scene {
	s.options.Namespace = ""
	return &s
}

func (s scene) as(user *envtest.User) *scene {
	s.config = user.Config()
	return &s
}

func (s *scene) ref(kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: s.namespace, Name: name}
}

// field returns a value of an object as text.
func (s *scene) field(kind, name string, path ...string) string {
	s.t.Helper()
	object := s.Get(s.t, s.ref(kind, name))
	if object == nil {
		return "<absent>"
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return fmt.Sprint(value)
}

func (s *scene) wantField(want, kind, name string, path ...string) {
	s.t.Helper()
	if got := s.field(kind, name, path...); got != want {
		s.t.Errorf("%s %s has %v = %s, want %s", kind, name, path, got, want)
	}
}

func (s *scene) edit(kind, name, patch string) {
	s.t.Helper()
	s.Patch(s.t, person, s.ref(kind, name), patch)
}

// create posts objects, and puts those without a namespace in the scene's.
func (s *scene) create(manager, documents string) {
	s.t.Helper()
	for _, object := range testenv.Objects(s.t, documents) {
		if object.GetNamespace() == "" {
			object.SetNamespace(s.namespace)
		}
		s.CreateObjects(s.t, manager, object)
	}
}

func (s *scene) helm(version testenv.Helm, args ...string) {
	s.t.Helper()
	version.Run(s.t, s.Cluster, append(args, "-n", s.namespace)...)
}

func (s *scene) kubectl(input string, args ...string) string {
	s.t.Helper()
	if _, err := exec.LookPath("kubectl"); err != nil {
		testenv.SkipUnlessCI(s.t, err.Error())
	}
	cmd := exec.CommandContext(s.t.Context(), "kubectl", append([]string{"--kubeconfig", s.KubeconfigFile(), "--cache-dir", s.t.TempDir(), "-n", s.namespace}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (s *scene) open() *reconcilers.Fleet {
	s.t.Helper()
	fleet, err := reconcilers.Open(s.t.Context(), []reconcilers.Context{{Name: "records", Config: s.config}}, s.options)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(fleet.Close)
	return fleet
}

func (s *scene) diff() *report.Report {
	s.t.Helper()
	return s.open().Check(s.t.Context(), nil)
}

func (s *scene) repair() *report.Report {
	s.t.Helper()
	return s.open().Repair(s.t.Context(), reconcilers.RepairOptions{})
}

// wantFindings expects exactly these: "State Kind name" for each object that is
// not in sync, and "Failed SOURCE" or "Skipped SOURCE" without the namespace.
func (s *scene) wantFindings(got *report.Report, want ...string) {
	s.t.Helper()
	var found []string
	for _, cluster := range got.Clusters {
		for _, object := range cluster.Objects {
			if object.State != report.ObjectInSync {
				found = append(found, fmt.Sprint(object.State, " ", object.Kind, " ", object.Name))
			}
		}
		for word, notes := range map[string][]report.Note{"Failed": cluster.Errors, "Skipped": cluster.Skipped} {
			for _, note := range notes {
				found = append(found, strings.TrimSpace(word+" "+strings.TrimPrefix(note.Source, s.namespace+"/")))
			}
		}
	}
	if slices.Sort(found); !slices.Equal(found, slices.Sorted(slices.Values(want))) || want == nil && got.Summary.Objects == 0 {
		s.t.Fatalf("found %q, want %q\n%s", found, want, asJSON(got.Clusters))
	}
}

func (s *scene) wantNoWrites() {
	s.t.Helper()
	if writes := s.proxy.Writes(); len(writes) > 0 {
		s.t.Errorf("want no writes, got %v", writes)
	}
}

func wantText(t *testing.T, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := asJSON(value); !strings.Contains(text, part) {
			t.Errorf("want %q in %s", part, text)
		}
	}
}

func wantNoText(t *testing.T, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := asJSON(value); strings.Contains(text, part) {
			t.Errorf("want no %q in %s", part, text)
		}
	}
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A record is a revision of a release that a test writes by itself, as a
// controller or a forger would. Unset, it is the deployed first one of the scene's namespace.
type record struct {
	name, namespace, storedIn, status, manifest string
	revision                                    int
	chartAnnotations                            map[string]string
	hooks                                       []any
	// storedBy is the record's own field manager, if that is not Helm.
	storedBy string
	// payload, if set, is stored in place of the release.
	payload []byte
}

func (s *scene) store(r record) {
	s.t.Helper()
	for _, unset := range []*string{&r.namespace, &r.storedIn} {
		if *unset == "" {
			*unset = s.namespace
		}
	}
	if r.revision = max(r.revision, 1); r.status == "" {
		r.status = "deployed"
	}
	if r.payload == nil {
		r.payload = pack([]byte(asJSON(map[string]any{
			"name": r.name, "namespace": r.namespace, "version": r.revision, "manifest": r.manifest, "hooks": r.hooks, "info": map[string]string{"status": r.status},
			"chart": map[string]any{"metadata": map[string]any{"name": "app", "version": "1.0.0", "annotations": r.chartAnnotations}},
		})))
	}
	s.create(cmp.Or(r.storedBy, "Helm"), fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, stringData: {release: %q},
  metadata: {name: sh.helm.release.v1.%[2]s.v%[3]d, namespace: %[4]s, labels: {owner: helm, name: %[2]s, version: "%[3]d", status: %[5]s}}}`,
		base64.StdEncoding.EncodeToString(r.payload), r.name, r.revision, r.storedIn, r.status))
}

// deploy stores a record, and makes its objects as a program with Helm built in would.
func (s *scene) deploy(manager string, r record) {
	s.t.Helper()
	s.store(r)
	for _, object := range testenv.Objects(s.t, r.manifest) {
		object.SetNamespace(s.namespace)
		for path, value := range map[[2]string]string{
			{"labels", "app.kubernetes.io/managed-by"}:        "Helm",
			{"annotations", "meta.helm.sh/release-name"}:      r.name,
			{"annotations", "meta.helm.sh/release-namespace"}: s.namespace,
		} {
			if err := unstructured.SetNestedField(object.Object, value, "metadata", path[0], path[1]); err != nil {
				s.t.Fatal(err)
			}
		}
		s.CreateObjects(s.t, manager, object)
	}
}

func pack(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func configMap(name, data string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}\n", name, data)
}

func deployment(name, labels, container string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, labels: {%[2]s}}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - {name: app, image: "app:1", %[3]s}
`, name, labels, container)
}
