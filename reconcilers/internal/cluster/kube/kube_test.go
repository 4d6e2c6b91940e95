package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestKubeconfigsFromClustersCannotReachThisMachine(t *testing.T) {
	const form = `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", %s}}], users: [{name: u, user: {%s}}]}`
	tests := map[string]struct{ cluster, user, err string }{
		"a token":          {user: "token: hunter2"},
		"exec":             {user: "exec: {command: sh, apiVersion: client.authentication.k8s.io/v1}", err: "exec plugin"},
		"an auth provider": {user: "auth-provider: {name: oidc}", err: "auth provider"},
		"a token file":     {user: "tokenFile: token", err: "names a file"},
		"a key file":       {user: "client-key: key.pem", err: "names a file"},
		"a CA file":        {cluster: "certificate-authority: ca.pem", err: "names a file"},
		"broken":           {user: "token: [hunter2", err: "does not parse"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := untrustedConfig(fmt.Appendf(nil, form, test.cluster, test.user), "")
			if got := fmt.Sprint(err); (err == nil) != (test.err == "") || !strings.Contains(got, test.err) || strings.Contains(got, "hunter2") {
				t.Errorf("got %s, want %q", got, test.err)
			}
		})
	}
}

func TestANameLeadsToItsObjectOnly(t *testing.T) {
	for _, name := range []Name{{"default", ""}, {"", "a"}, {"default", ".."}, {"default", "a/b"}, {"..", "a"}, {"default", "a%2Fb"}} {
		if path, err := objectPath(plan.Secret, name); err == nil {
			t.Errorf("%v gives %s", name, path)
		}
	}
	const want = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:a%3Fb"
	if path, err := objectPath(plan.ClusterRole, Name{Name: "system:a?b"}); path != want {
		t.Errorf("got %s and %v, want %s", path, err, want)
	}
}

func TestOnlyAWholeListPassesForOne(t *testing.T) {
	const whole = `{"metadata":{"continue":"next","remainingItemCount":5},"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}]}`
	keepB := func(name Name) bool { return name.Name == "b" }
	page, err := decodePage([]byte(whole), plan.Namespace, keepB)
	if err != nil || len(page.Objects) != 1 || page.Objects[0].GetKind() != "Namespace" || page.Continue != "next" || page.Remaining != 5 {
		t.Fatalf("got %+v and %v", page, err)
	}
	broken := []string{"<html>Sign in</html>", `{"kind":"Status","metadata":{}}`, `{"metadata":{},"items":[{}]}`, `{"metadata":{},"items":{}}`}
	for length := range len(whole) {
		broken = append(broken, whole[:length])
	}
	for _, body := range broken {
		if page, err := decodePage([]byte(body), plan.Namespace, keepB); err == nil {
			t.Errorf("%q passes, with %d objects", body, len(page.Objects))
		}
	}
}

// serve stands in for the proxies and gateways in front of API servers.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func clientFor(t *testing.T, hosts ...string) *Client {
	t.Helper()
	client, err := NewClient(&rest.Config{BearerToken: "hunter2"}, Limits{Requests: 4, Connect: time.Minute}, hosts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	client := clientFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) }))
	if _, err := client.Get(t.Context(), plan.Namespace, Name{Name: "a"}); err == nil || !strings.Contains(err.Error(), "302") {
		t.Errorf("got %v", err)
	}
}

func TestAGatewaysErrorPageIsNotQuoted(t *testing.T) {
	client := clientFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusBadGateway)
	}))
	if _, err := client.Get(t.Context(), plan.Namespace, Name{Name: "a"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestReadsFailOverAndWritesAreNotSentTwice(t *testing.T) {
	var arrived atomic.Int32
	dropping := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	working := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		arrived.Add(1)
		fmt.Fprint(w, `{"metadata":{"name":"a"}}`)
	})
	_, err := clientFor(t, dropping, working).Create(t.Context(), Write{Kind: plan.Namespace}, plan.Body{})
	if failure, ok := errors.AsType[*ServerError](err); !ok || !failure.Unreachable || arrived.Load() != 0 {
		t.Errorf("the write gave %v, and arrived %d times", err, arrived.Load())
	}
	if object, err := clientFor(t, dropping, working).Get(t.Context(), plan.Namespace, Name{Name: "a"}); err != nil || object == nil {
		t.Errorf("the read gave %v and %v", object, err)
	}
}
