package hive

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestShortName(t *testing.T) {
	n := strings.Repeat
	for _, test := range []struct{ base, suffix, want string }{
		{n("a", 54), "cp-certs", n("a", 54) + "-cp-certs"},
		{n("a", 55), "cp-certs", n("a", 45) + "-2929d72e-cp-certs"},
		{"demo-cluster", n("s", 53), "-3c343321-" + n("s", 53)},
		{"demo-cluster", n("s", 54), "demo-cluster-8feca83e"},
	} {
		if got := shortName(test.base, test.suffix); got != test.want {
			t.Errorf("shortName(%s, %s) = %s, want %s", test.base, test.suffix, got, test.want)
		}
	}
}

func TestHash(t *testing.T) {
	secret := plan.NewLive(plan.Body{
		"metadata": plan.Body{"namespace": "ns", "name": "s"},
		"data":     plan.EncodeSecretData(map[string][]byte{"tls.key": []byte("B"), "tls.crt": []byte("A")}),
	})
	for want, sources := range map[string][]*plan.Live{
		"d41d8cd98f00b204e9800998ecf8427e": nil,
		"9e171d20cc95f5ac6f38b546628999b1": {secret},
	} {
		if got := (&delivery{sources: sources}).hash(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDefaultDomain(t *testing.T) {
	kubeconfig := func(server, user string) string {
		return `{apiVersion: v1, kind: Config, current-context: b, users: [{name: unused, user: {` + user + `}}],
  contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}],
  clusters: [{name: a, cluster: {server: "https://other"}}, {name: b, cluster: {server: "` + server + `"}}]}`
	}
	for text, want := range map[string]string{
		kubeconfig("https://api.example.com:6443/path", ""): "api.example.com",
		kubeconfig("api.example.com:6443", ""):              "api.example.com",
		kubeconfig("https://[fd00::1]:6443", ""):            "fd00::1",
		kubeconfig("", ""):                                  "has no server for its current context",
		kubeconfig("https://a", "exec: {command: a}"):       "is refused, as Hive refuses it: a user has exec",
		"{apiVersion: v1, kind: Config}":                    "has no current context",
		"token: [secret":                                    "is not a kubeconfig",
		"":                                                  "is missing or empty",
	} {
		endpoint, err := currentEndpoint([]byte(text))
		if err != nil && err.Error() != want || err == nil && hostOf(endpoint.Server) != want {
			t.Errorf("%s: got %v, %v; want %s", text, endpoint, err, want)
		}
	}
}
