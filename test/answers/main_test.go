// Package answers_test runs keep and accept as a user does, against real API servers.
package answers_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	person     = "kubectl-edit"
	configHead = "apiVersion: usercluster.dev/v1\nkind: Config\n"
	// The contexts of a checkout. Each has a namespace of its own, which stands in for a cluster.
	prod = "arn:aws:eks:eu-west-1:1:cluster/prod-eu"
	dev  = "dev"
)

// A checkout is a directory of files, with a kubeconfig whose current context is prod.
type checkout struct {
	*testenv.Cluster
	t          *testing.T
	dir, home  string
	namespaces map[string]string
}

func newCheckout(t *testing.T, files map[string]string) *checkout {
	t.Helper()
	c := &checkout{Cluster: testenv.Server(t, "answers"), t: t, dir: t.TempDir(), home: t.TempDir(), namespaces: map[string]string{}}
	kubeconfig, err := clientcmd.Load(c.Kubeconfig())
	must(t, err)
	admin := *kubeconfig.Contexts[kubeconfig.CurrentContext]
	kubeconfig.Contexts, kubeconfig.CurrentContext = map[string]*clientcmdapi.Context{}, prod
	for _, name := range []string{prod, dev} {
		c.namespaces[name] = c.Namespace(t)
		kubeconfig.Contexts[name] = &clientcmdapi.Context{Cluster: admin.Cluster, AuthInfo: admin.AuthInfo, Namespace: c.namespaces[name]}
	}
	must(t, clientcmd.WriteToFile(*kubeconfig, filepath.Join(c.home, "kubeconfig")))
	for name, text := range files {
		c.write(name, text)
	}
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shop(t *testing.T) string {
	t.Helper()
	return testenv.ReadFile(t, "testdata/shop.yaml")
}

func (c *checkout) write(name, text string) {
	c.t.Helper()
	path := filepath.Join(c.dir, name)
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(c.t, os.WriteFile(path, []byte(text), 0o600))
}

func (c *checkout) read(name string) string {
	c.t.Helper()
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	must(c.t, err)
	return string(data)
}

func (c *checkout) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.home, "TMPDIR=" + c.home, "KUBECONFIG=" + filepath.Join(c.home, "kubeconfig")}
	return cmd
}

// run runs the plugin, and returns its standard output, and then both outputs together.
func (c *checkout) run(exitCode int, line string) (stdout, all string) {
	c.t.Helper()
	var out, errOut bytes.Buffer
	cmd := c.command(testenv.Plugin(c.t), strings.Fields(line)...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitCode {
		c.t.Fatalf("%s: got %v, want the exit code %d\n%s%s", line, err, exitCode, &out, &errOut)
	}
	return out.String(), out.String() + errOut.String()
}

// want runs the plugin, and expects each part in what it prints.
func (c *checkout) want(exitCode int, line string, parts ...string) string {
	c.t.Helper()
	_, all := c.run(exitCode, line)
	for _, part := range parts {
		if !strings.Contains(all, part) {
			c.t.Errorf("%s: want %q in\n%s", line, part, all)
		}
	}
	return all
}

func (c *checkout) report(exitCode int, line string) (r report.Report) {
	c.t.Helper()
	stdout, _ := c.run(exitCode, line+" -o json")
	must(c.t, json.Unmarshal([]byte(stdout), &r))
	return r
}

func (c *checkout) kubectl(args ...string) {
	c.t.Helper()
	if _, err := exec.LookPath("kubectl"); err != nil {
		testenv.SkipUnlessCI(c.t, "kubectl is not on PATH")
	}
	if output, err := c.command("kubectl", args...).CombinedOutput(); err != nil {
		c.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
}

func (c *checkout) ref(context, kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: c.namespaces[context], Name: name}
}

// edit sends a person's strategic merge patch to an object of prod.
func (c *checkout) edit(kind, name, patch string) {
	c.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	must(c.t, err)
	_, err = c.Resource(c.t, kind, c.namespaces[prod]).Patch(c.t.Context(), name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: person})
	must(c.t, err)
}

// wantFile expects a file to be the original with these replacements, and no other change.
func (c *checkout) wantFile(name, original string, oldAndNew ...string) {
	c.t.Helper()
	if difference := cmp.Diff(strings.NewReplacer(oldAndNew...).Replace(original), c.read(name)); difference != "" {
		c.t.Errorf("%s (-want +got):\n%s", name, difference)
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in\n%s", part, text)
		}
	}
}

// containers is a strategic merge patch for those of the Deployment "web".
func containers(items string) string {
	return "{spec: {template: {spec: {containers: [" + items + "]}}}}"
}
