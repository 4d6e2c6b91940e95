package read

import (
	"bytes"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestDownloadFromAPod(t *testing.T) {
	cluster := testenv.ServerWith(t, envtest.ClusterOptions{Name: "pods", LoopbackWebhooks: true})
	pod := &fluxdemo.Server{Namespace: cluster.Namespace(t)}
	t.Cleanup(pod.Stop)
	if err := pod.Start(t.Context(), cluster.Config()); err != nil {
		t.Fatal(err)
	}
	content := bytes.Repeat([]byte("0123456789abcdef"), 2<<20/16)
	pod.Put("/a b/file", content)
	allowed := cluster.UserIn(t, pod.Namespace, testenv.Rule("create", "", "pods/portforward")).Config()
	viewer := cluster.UserIn(t, pod.Namespace, testenv.Rule("get", "", "pods")).Config()

	for name, test := range map[string]struct {
		config *rest.Config
		change func(*plan.PodFile)
		err    string
	}{
		"just at the limit": {allowed, func(*plan.PodFile) {}, ""},
		"past the limit":    {allowed, func(f *plan.PodFile) { f.Limit = 1 << 20 }, "larger than the limit of 1 MiB"},
		"no such file":      {allowed, func(f *plan.PodFile) { f.Path = "/other" }, "404 Not Found"},
		"a closed port":     {allowed, func(f *plan.PodFile) { f.Port++ }, "connection refused"},
		"no such Pod":       {allowed, func(f *plan.PodFile) { f.Pod = "other" }, "not found"},
		"no right":          {viewer, func(*plan.PodFile) {}, `cannot create resource "pods/portforward"`},
	} {
		t.Run(name, func(t *testing.T) {
			session := NewSession(poolFor(t, test.config), nil)
			defer session.Close()
			file := plan.PodFile{Namespace: pod.Namespace, Pod: fluxdemo.Name, Port: fluxdemo.Port, Path: "/a b/file", Limit: 2 << 20}
			test.change(&file)
			got, err := new(Log).View(session.At(nil)).Download(t.Context(), file)
			switch {
			case test.err == "" && (err != nil || !bytes.Equal(got, content)):
				t.Errorf("got %d of %d bytes, and %v", len(got), len(content), err)
			case test.err != "" && (err == nil || !strings.Contains(err.Error(), test.err)):
				t.Errorf("got the error %v, want %q", err, test.err)
			case session.At(nil).Failed():
				t.Error("the server counts as failed")
			}
		})
	}
}
