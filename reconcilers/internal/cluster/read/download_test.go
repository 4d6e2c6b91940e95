package read

import (
	"bytes"
	"errors"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// gateway stands in front of a server, and carries one kind of upgrade.
func gateway(t *testing.T, upstream *rest.Config, upgrade string) *rest.Config {
	t.Helper()
	upstream = rest.CopyConfig(upstream)
	upstream.NextProtos = []string{"http/1.1"}
	transport, noTransport := rest.TransportFor(upstream)
	target, noTarget := url.Parse(upstream.Host)
	if err := errors.Join(noTransport, noTarget); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); r.Out.Header.Get("Upgrade") != upgrade {
			r.Out.Header.Del("Upgrade")
			r.Out.Header.Del("Connection")
		}
	}})
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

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
	editor := cluster.UserIn(t, pod.Namespace, testenv.Rule("get,create", "", "pods/portforward")).Config()
	onlyWebSockets := gateway(t, editor, "websocket")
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

		"a gateway for WebSockets":     {onlyWebSockets, func(*plan.PodFile) {}, ""},
		"past the limit, by WebSocket": {onlyWebSockets, func(f *plan.PodFile) { f.Limit = 1 << 20 }, "larger than the limit of 1 MiB"},
		"a closed port, by WebSocket":  {onlyWebSockets, func(f *plan.PodFile) { f.Port++ }, "connection refused"},
		"no right to a WebSocket":      {gateway(t, allowed, "websocket"), func(*plan.PodFile) {}, `needs "get" on pods/portforward`},
		"a gateway for SPDY":           {gateway(t, editor, "SPDY/3.1"), func(*plan.PodFile) {}, ""},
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
