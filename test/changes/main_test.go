// Package changes_test runs snapshot, diff --since, compare and diff --base against
// real API servers, beside the real Helm and Git.
package changes_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/plugin"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	person = "kubectl-edit"
	chart  = "testdata/app"
)

// A scene is one namespace on the clusters of the contexts staging, which is the current one, and prod.
// The tests leave both clusters alike outside their namespaces, and none runs beside another.
type scene struct {
	t             *testing.T
	staging, prod *testenv.Cluster
	namespace     string
	kubeconfig    string
}

func server(t *testing.T, name string) *testenv.Cluster {
	return testenv.ServerWith(t, envtest.ClusterOptions{
		Name: name, Controllers: []string{"deployment", "replicaset", "serviceaccount", "endpoint", "endpointslice", "root-ca-cert-publisher"},
	})
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{t: t, staging: server(t, "staging"), prod: server(t, "prod"), namespace: strings.ToLower(t.Name()[len("Test"):min(len(t.Name()), 40)])}
	s.kubeconfig = kubeconfigOf(t, map[string]string{"staging": s.staging.KubeconfigFile(), "prod": s.prod.KubeconfigFile()})
	for _, cluster := range s.both() {
		s.createNamespace(cluster, s.namespace)
	}
	return s
}

func (s *scene) createNamespace(cluster *testenv.Cluster, name string) {
	cluster.Create(s.t, "kubectl-create", "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")
}

func (s *scene) both() []*testenv.Cluster { return []*testenv.Cluster{s.staging, s.prod} }

// kubeconfigOf joins some kubeconfig files under the names of contexts.
func kubeconfigOf(t *testing.T, files map[string]string) string {
	t.Helper()
	joined := clientcmdapi.NewConfig()
	for name, file := range files {
		config, err := clientcmd.LoadFromFile(file)
		must(t, err)
		current := config.Contexts[config.CurrentContext]
		joined.Clusters[name], joined.AuthInfos[name] = config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
		joined.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	joined.CurrentContext = "staging"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*joined, path))
	return path
}

// as returns the scene with another kubeconfig for staging.
func (s scene) as(kubeconfig string) *scene {
	s.kubeconfig = kubeconfigOf(s.t, map[string]string{"staging": kubeconfig, "prod": s.prod.KubeconfigFile()})
	return &s
}

// A result is what a command did.
type result struct {
	code        int
	out, errOut string
}

func (s *scene) try(stdin string, args ...string) result {
	var out, errOut bytes.Buffer
	code := plugin.Run(append(args, "--kubeconfig", s.kubeconfig), genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &errOut})
	return result{code, out.String(), errOut.String()}
}

// run runs a command in the scene's namespace, and returns all that it printed.
func (s *scene) run(code int, args ...string) string {
	s.t.Helper()
	got := s.try("", append(args, "-n", s.namespace)...)
	if got.code != code {
		s.t.Fatalf("%v: exit code %d, want %d\n%s%s", args, got.code, code, got.out, got.errOut)
	}
	return got.out + got.errOut
}

func (s *scene) snapshot(args ...string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "saved.json.gz")
	s.run(0, append([]string{"snapshot", "--to", path}, args...)...)
	return path
}

func decode[T any](t testing.TB, got result) *T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(got.out), &value); err != nil {
		t.Fatalf("%v: exit code %d\n%s%s", err, got.code, got.out, got.errOut)
	}
	return &value
}

// changesIn spells each change as "State Kind name path: before -> after by manager".
func changesIn(r *report.Report) (lines []string) {
	for _, cluster := range r.Clusters {
		for _, o := range cluster.Objects {
			head := fmt.Sprint(o.State, " ", o.Kind, " ", o.Name)
			if o.State != report.ObjectInSync && o.Changes == nil {
				lines = append(lines, strings.TrimSuffix(head+" by "+o.Manager, " by "))
			}
			for _, c := range o.Changes {
				lines = append(lines, head+" "+spell(c))
			}
			for _, c := range o.Overwrites {
				lines = append(lines, head+" overwrites "+spell(c))
			}
		}
		for _, o := range cluster.OlderDrift {
			lines = append(lines, fmt.Sprint("Older ", o.Kind, " ", o.Name))
		}
	}
	return lines
}

func spell(c report.Change) string {
	c.Object.Namespace = ""
	values := slices.DeleteFunc([]any{c.Before, "->", c.Live, c.Desired}, func(v any) bool { return v == nil })
	text := strings.TrimSpace(fmt.Sprintln(values...))
	if c.Note != "" {
		text = c.Note
	}
	return strings.TrimSuffix(c.Field()+": "+text+" by "+c.Writer(), " by ")
}

// differencesIn spells each field as "Kind name path: cluster=value cluster=value".
func differencesIn(c *report.Comparison) (lines []string) {
	for _, o := range c.Objects {
		for _, f := range o.Fields {
			f.Object.Namespace = ""
			words := []string{strings.TrimSpace(o.Kind+" "+o.Name+" "+report.Change{Object: f.Object, Path: f.Path}.Field()) + ":"}
			for _, v := range f.Values {
				if !f.Unknown {
					words = append(words, fmt.Sprintf("%s=%v", filepath.Base(strings.Join(v.Clusters, ",")), v.Value))
				}
			}
			if f.Unknown {
				words = append(words, "unknown")
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func (s *scene) wantChanges(args []string, want ...string) {
	s.t.Helper()
	got := s.try("", slices.Concat([]string{"diff", "-o", "json", "-n", s.namespace}, args)...)
	code := 0
	if slices.ContainsFunc(want, func(line string) bool { return !strings.HasPrefix(line, "Older") }) {
		code = 1
	}
	s.wantLines(got, code, changesIn(decode[report.Report](s.t, got)), want)
}

func (s *scene) wantDifferences(args []string, want ...string) {
	s.t.Helper()
	got := s.try("", slices.Concat([]string{"compare", "-o", "json", "-n", s.namespace}, args)...)
	code := 0
	if slices.ContainsFunc(want, func(line string) bool { return !strings.HasSuffix(line, "unknown") }) {
		code = 1
	} else if len(want) > 0 {
		code = 2
	}
	s.wantLines(got, code, differencesIn(decode[report.Comparison](s.t, got)), want)
}

func (s *scene) wantLines(got result, code int, lines, want []string) {
	s.t.Helper()
	if slices.Sort(lines); got.code != code || !slices.Equal(lines, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("exit code %d, want %d; found\n  %s\nwant\n  %s\n%s", got.code, code, strings.Join(lines, "\n  "), strings.Join(want, "\n  "), got.errOut)
	}
}

func (s *scene) create(cluster *testenv.Cluster, manager, documents string) {
	s.t.Helper()
	for _, object := range testenv.Objects(s.t, documents) {
		if object.GetNamespace() == "" {
			object.SetNamespace(s.namespace)
		}
		cluster.CreateObjects(s.t, manager, object)
	}
}

func (s *scene) ref(kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: s.namespace, Name: name}
}

func (s *scene) edit(kind, name, patch string) {
	s.t.Helper()
	s.staging.Patch(s.t, person, s.ref(kind, name), patch)
}

func (s *scene) helm(version testenv.Helm, cluster *testenv.Cluster, args ...string) string {
	s.t.Helper()
	return version.Run(s.t, cluster, append(args, "-n", s.namespace)...)
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s}, %s}\n", kind, name, rest)
}

func deployment(name string, replicas int, container string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - {name: app, %[3]s}
`, name, replicas, container)
}

func unpacked(t *testing.T, path string) string {
	t.Helper()
	reader, err := gzip.NewReader(strings.NewReader(testenv.ReadFile(t, path)))
	must(t, err)
	text, err := io.ReadAll(reader)
	must(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in\n%.6000s", part, text)
		}
	}
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("want no %q in ...%.400s", part, text[max(i-200, 0):])
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// formats are the values of -o, and the default.
var formats = []string{"--output=", "-owide", "-ojson", "-oyaml", "-oname", "-odiff", "-ojunit", "-omarkdown", "-ohtml"}
