package reconcilers_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// objects returns count objects of a kind for each namespace, named app-0, app-1 and so on.
func objects(kind string, count int, namespaces ...string) string {
	var text strings.Builder
	for _, namespace := range namespaces {
		for i := range count {
			fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: %s, metadata: {name: app-%d, namespace: %q, labels: {tier: web}}}\n", kind, i, namespace)
		}
	}
	return text.String()
}

func open(t *testing.T, manifests string, options reconcilers.Options, contexts ...reconcilers.Context) *reconcilers.Fleet {
	t.Helper()
	if options.Manifests == nil {
		options.Manifests = &reconcilers.Manifests{}
	}
	options.Manifests.Files, options.Manifests.Stdin = []string{"-"}, strings.NewReader(manifests)
	fleet, err := reconcilers.Open(t.Context(), contexts, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return fleet
}

func at(config *rest.Config) reconcilers.Context {
	return reconcilers.Context{Name: "main", Config: config}
}

// userIn has some verbs on the core kinds, in some namespaces.
func userIn(t *testing.T, server *testenv.Cluster, verbs string, namespaces []string) *rest.Config {
	t.Helper()
	user, err := server.AddUser(namespaces[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, namespace := range namespaces {
		server.Create(t, "admin", fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: user, namespace: %[1]s}, rules: [{apiGroups: [""], resources: ["*"], verbs: [%[2]s]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: user, namespace: %[1]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: user}, subjects: [{kind: User, name: %[3]s}]}`, namespace, verbs, namespaces[0]))
	}
	// The authorizer learns of bindings in order, and a little later.
	testenv.Eventually(t, func() error {
		_, err := kubernetes.NewForConfigOrDie(user.Config()).CoreV1().Pods(namespaces[len(namespaces)-1]).Get(t.Context(), "none", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	return user.Config()
}
