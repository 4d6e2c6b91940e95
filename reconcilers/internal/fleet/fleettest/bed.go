// Package fleettest runs reconcilers, through the facade and through the
// command line, against a management and a user cluster.
package fleettest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Bed is one test's share of two servers. Beds on the same servers see each
// other's clusters, so their tests must not be parallel.
type Bed struct {
	T                *testing.T
	Management, User *testenv.Cluster
	// The code under test reaches the servers through these.
	ToManagement, ToUser *testenv.Proxy
	// Namespace is on the management cluster, for the objects that name none.
	Namespace string
	Options   reconcilers.Options
	// UIDs maps the stand-ins in loaded objects to what the server assigned.
	UIDs map[types.UID]types.UID
}

// New returns a bed, and removes all objects of the kinds that define clusters
// when the test ends.
func New(t *testing.T, management, user *testenv.Cluster, clusterKinds ...string) *Bed {
	t.Helper()
	for _, kind := range clusterKinds {
		RemoveAtEnd(t, management, kind, "")
	}
	return &Bed{
		T: t, Management: management, User: user, Namespace: management.Namespace(t), UIDs: map[types.UID]types.UID{},
		ToManagement: testenv.NewProxy(t, management.Config()), ToUser: testenv.NewProxy(t, user.Config()),
	}
}

// RemoveAtEnd deletes the objects of a kind, in one namespace or all, when the test ends.
func RemoveAtEnd(t *testing.T, server *testenv.Cluster, kind, namespace string) {
	t.Helper()
	resource := server.Resource(t, kind, namespace)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		list, err := resource.List(ctx, metav1.ListOptions{})
		Must(t, err)
		for _, object := range list.Items {
			client := server.Resource(t, kind, object.GetNamespace())
			if len(object.GetFinalizers()) > 0 {
				_, err = client.Patch(ctx, object.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
				Must(t, err)
			}
			if object.GetDeletionTimestamp() == nil {
				Must(t, client.Delete(ctx, object.GetName(), metav1.DeleteOptions{}))
			}
		}
	})
}

// Load creates objects on the management cluster.
func (b *Bed) Load(documents string) {
	b.T.Helper()
	b.LoadObjects(testenv.Objects(b.T, documents)...)
}

// LoadObjects is Load for decoded objects.
func (b *Bed) LoadObjects(objects ...*unstructured.Unstructured) {
	b.T.Helper()
	for _, object := range objects {
		standIn := object.GetUID()
		object.SetUID("")
		if object.GetNamespace() == "" {
			object.SetNamespace(b.Namespace)
		}
		b.MapOwners(object)
		b.Management.CreateObjects(b.T, "installer", object)
		if standIn != "" {
			kind := object.GroupVersionKind().GroupKind().String()
			b.UIDs[standIn] = b.Management.Get(b.T, testenv.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}).GetUID()
		}
	}
}

// MapOwners replaces the stand-ins in an object's owner references.
func (b *Bed) MapOwners(object *unstructured.Unstructured) {
	owners := object.GetOwnerReferences()
	for i := range owners {
		if uid, known := b.UIDs[owners[i].UID]; known {
			owners[i].UID = uid
		}
	}
	object.SetOwnerReferences(owners)
}

// Ref names an object in the bed's namespace.
func (b *Bed) Ref(kind, name string) testenv.Ref {
	return testenv.Ref{Kind: kind, Namespace: b.Namespace, Name: name}
}

// Get reads an object in the bed's namespace; nil if it is absent.
func (b *Bed) Get(kind, name string) *unstructured.Unstructured {
	b.T.Helper()
	return b.Management.Get(b.T, b.Ref(kind, name))
}

// Patch changes an object in the bed's namespace.
func (b *Bed) Patch(kind, name, patch string, subresource ...string) {
	b.T.Helper()
	b.Management.Patch(b.T, "kubectl-edit", b.Ref(kind, name), patch, subresource...)
}

// UseRoles gives the code under test only the named ClusterRoles of a directory in deploy/.
func (b *Bed) UseRoles(system string, names ...string) {
	b.T.Helper()
	b.UseRolesIn(metav1.NamespaceAll, system, names...)
}

// UseRolesIn is UseRoles with a binding in one namespace.
func (b *Bed) UseRolesIn(namespace, system string, names ...string) {
	b.T.Helper()
	var rules []rbacv1.PolicyRule
	for _, object := range testenv.Objects(b.T, testenv.ReadFile(b.T, filepath.Join(testenv.Root(), "deploy", system, "roles.yaml"))) {
		var role rbacv1.ClusterRole
		Must(b.T, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
		if slices.Contains(names, role.Name) {
			rules = append(rules, role.Rules...)
		}
	}
	b.ToManagement = testenv.NewProxy(b.T, b.Management.UserIn(b.T, namespace, rules...).Config())
}

// TryOpen discovers the fleet, which is closed when the test ends.
func (b *Bed) TryOpen() (*reconcilers.Fleet, error) {
	fleet, err := reconcilers.Open(b.T.Context(), []reconcilers.Context{{Name: "test", Config: b.ToManagement.Config()}}, b.Options)
	if err == nil {
		b.T.Cleanup(fleet.Close)
	}
	return fleet, err
}

// Open is TryOpen, which must succeed.
func (b *Bed) Open() *reconcilers.Fleet {
	b.T.Helper()
	fleet, err := b.TryOpen()
	Must(b.T, err)
	return fleet
}

// Check also fails the test if it writes.
func (b *Bed) Check() *report.Report {
	b.T.Helper()
	b.forget()
	r := b.Open().Check(b.T.Context(), nil)
	Equal(b.T, "the writes of a check", nil, b.Writes())
	return r
}

// Repair starts afresh, as a new process would.
func (b *Bed) Repair() *report.Report {
	b.T.Helper()
	b.forget()
	return b.Open().Repair(b.T.Context(), reconcilers.RepairOptions{})
}

// Settle repairs without an error, and shows that a second repair writes nothing.
func (b *Bed) Settle() *report.Report {
	b.T.Helper()
	r := b.Repair()
	Equal(b.T, "the errors of the repair", nil, Errors(r))
	Equal(b.T, "the drift after the repair", nil, Drift(r))
	again := b.Repair()
	Equal(b.T, "what a second repair finds", nil, append(Errors(again), Drift(again)...))
	Equal(b.T, "the writes of a second repair", nil, b.Writes())
	return r
}

// Writes lists the writes of the last Check or Repair, as "METHOD resource/name",
// first those to the management cluster.
func (b *Bed) Writes() []string {
	var writes []string
	for _, r := range append(b.ToManagement.Writes(), b.ToUser.Writes()...) {
		path := r.Path[strings.LastIndex(r.Path, "/v1")+1:]
		_, path, _ = strings.Cut(path, "/")
		if strings.HasPrefix(path, "namespaces/") {
			path = strings.SplitN(path, "/", 3)[2]
		}
		writes = append(writes, r.Method+" "+path)
	}
	return writes
}

func (b *Bed) forget() {
	b.ToManagement.Reset()
	b.ToUser.Reset()
}

// Command prepares a run of the plugin.
func (b *Bed) Command(args ...string) *exec.Cmd {
	b.T.Helper()
	command := exec.CommandContext(b.T.Context(), testenv.Plugin(b.T), args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+b.ToManagement.KubeconfigFile())
	return command
}

// Run runs the plugin, whatever its exit code.
func (b *Bed) Run(args ...string) (stdout, stderr string) {
	b.T.Helper()
	var out, errOut strings.Builder
	command := b.Command(args...)
	command.Stdout, command.Stderr = &out, &errOut
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		Must(b.T, err)
	}
	return out.String(), errOut.String()
}
