package resources_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	person     = "kubectl-edit"
	kubeSystem = metav1.NamespaceSystem
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = unstructured.Unstructured

// A world is an installation with one user cluster, which starts empty.
type world struct {
	seed, user *testenv.Cluster
	// proxy stands in front of the user cluster.
	proxy   *testenv.Proxy
	options reconcilers.Options
}

func newWorld(t *testing.T, seed *testenv.Cluster, services string) *world {
	name := "user-" + strings.NewReplacer(".", "-", "/", "-").Replace(services)
	user := testenv.ServerWith(t, envtest.ClusterOptions{Name: name, ServiceCIDR: services})
	t.Cleanup(func() { empty(t, user) })
	return &world{
		seed: seed, user: user, proxy: testenv.NewProxy(t, user.Config()),
		options: reconcilers.Options{Only: []string{api.ResourcesReconciler}},
	}
}

func (w *world) open(t *testing.T) *reconcilers.Fleet {
	t.Helper()
	fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "master", Config: w.seed.Config()}}, w.options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	w.proxy.Reset()
	return fleet
}

func (w *world) check(t *testing.T) *report.Cluster {
	t.Helper()
	return onlyCluster(t, w.open(t).Check(t.Context(), nil))
}

func (w *world) repair(t *testing.T) *report.Cluster {
	t.Helper()
	return onlyCluster(t, w.open(t).Repair(t.Context(), reconcilers.RepairOptions{}))
}

func onlyCluster(t *testing.T, outcome *report.Report) *report.Cluster {
	t.Helper()
	if len(outcome.Clusters) != 1 || len(outcome.Errors) > 0 {
		t.Fatalf("found %d clusters, with the errors %q", len(outcome.Clusters), outcome.Errors)
	}
	return &outcome.Clusters[0]
}

// converge wants one repair to leave no drift but that named, and a second to have nothing to do.
func (w *world) converge(t *testing.T, left ...string) {
	t.Helper()
	wantOutOfSync(t, w.repair(t), left...)
	w.wantQuiet(t, left...)
}

// wantQuiet wants a repair to send neither a write nor a dry run.
func (w *world) wantQuiet(t *testing.T, left ...string) *report.Cluster {
	t.Helper()
	outcome := w.repair(t)
	wantOutOfSync(t, outcome, left...)
	for _, request := range w.proxy.Requests() {
		if request.Write() || request.DryRun() {
			t.Errorf("a cluster with nothing to repair got %s: %.600s", request, request.Body)
		}
	}
	return outcome
}

// wantOutOfSync wants every object in sync but those named.
func wantOutOfSync(t *testing.T, outcome *report.Cluster, names ...string) {
	t.Helper()
	if len(outcome.Errors)+len(outcome.Skipped) > 0 {
		t.Fatalf("errors: %v; skipped: %v", outcome.Errors, outcome.Skipped)
	}
	var found []string
	for _, row := range outcome.Objects {
		if row.State == report.ObjectInSync {
			continue
		}
		if found = append(found, row.String()); !slices.Contains(names, row.String()) {
			t.Errorf("%s is %s: %s %.900s", row.ObjectID, row.State, row.Message, fmt.Sprint(row.Changes))
		}
	}
	for _, name := range names {
		if !slices.Contains(found, name) {
			t.Errorf("%s is not reported", name)
		}
	}
}

func rowOf(t *testing.T, outcome *report.Cluster, name string) report.Object {
	t.Helper()
	i := slices.IndexFunc(outcome.Objects, func(row report.Object) bool { return row.String() == name })
	if i < 0 {
		t.Fatalf("%s was not checked: %s", name, outcome.Reason)
	}
	return outcome.Objects[i]
}

func namesOf(outcome *report.Cluster) []string {
	var names []string
	for _, row := range outcome.Objects {
		names = append(names, row.String())
	}
	return names
}

func warningsOf(outcome *report.Cluster, id string) []report.Warning {
	return slices.DeleteFunc(slices.Clone(outcome.Warnings), func(warning report.Warning) bool { return warning.ID != id })
}

// nameOf spells an object as reports and recordings do: "Kind namespace/name".
func nameOf(o *object) string {
	return report.ObjectID{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}.String()
}

// ref undoes nameOf.
func ref(name string) testenv.Ref {
	kind, rest, _ := strings.Cut(name, " ")
	if namespace, name, namespaced := strings.Cut(rest, "/"); namespaced {
		return testenv.Ref{Kind: kind, Namespace: namespace, Name: name}
	}
	return testenv.Ref{Kind: kind, Name: rest}
}

// stored returns an object of the user cluster; nil if it is absent.
func (w *world) stored(t *testing.T, name string) *plan.Live {
	t.Helper()
	if o := w.user.Get(t, ref(name)); o != nil {
		return plan.NewLive(o.Object)
	}
	return nil
}

// managedKinds are in an order in which they can be deleted.
var managedKinds = []plan.Kind{
	plan.MutatingWebhookConfiguration, plan.ValidatingWebhookConfiguration, plan.CustomResourceDefinition, plan.APIService,
	plan.Deployment, plan.DaemonSet, plan.PodDisruptionBudget, plan.NetworkPolicy, plan.Service, plan.Endpoints, plan.EndpointSlice,
	plan.ConfigMap, plan.Secret, plan.ServiceAccount, plan.Role, plan.RoleBinding, plan.ClusterRole, plan.ClusterRoleBinding,
	plan.Node, plan.Namespace,
}

func resourceOf(kind plan.Kind) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name).GroupVersion().WithResource(kind.Resource)
}

// added lists the objects of a kind that the API server did not make itself.
func added(t *testing.T, server *testenv.Cluster, kind plan.Kind) []object {
	t.Helper()
	list, err := server.Dynamic.Resource(resourceOf(kind)).List(context.Background(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(list.Items, func(o object) bool {
		return slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == "kube-apiserver" && entry.Subresource == ""
		})
	})
}

// empty makes a server as good as new, for a fraction of the cost of starting one.
func empty(t *testing.T, server *testenv.Cluster) {
	ctx := context.Background()
	var removals errgroup.Group
	removals.SetLimit(8)
	for _, kind := range managedKinds {
		for _, o := range added(t, server, kind) {
			removals.Go(func() error { return remove(ctx, server, kind, &o) })
		}
	}
	for _, name := range []string{metav1.NamespaceDefault, kubeSystem, metav1.NamespacePublic, "kube-node-lease"} {
		removals.Go(func() error {
			patch := []byte(`{"metadata":{"labels":null,"annotations":null}}`)
			_, err := server.Typed.CoreV1().Namespaces().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	}
	for _, name := range input.BuiltinOfferedRoles {
		removals.Go(func() error {
			patch := []byte(`{"metadata":{"labels":{"component":null}}}`)
			_, err := server.Typed.RbacV1().ClusterRoles().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	}
	if err := removals.Wait(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		if left := added(t, server, plan.CustomResourceDefinition); len(left) > 0 {
			return fmt.Errorf("%s is still there", nameOf(&left[0]))
		}
		return nil
	})
}

func remove(ctx context.Context, server *testenv.Cluster, kind plan.Kind, o *object) error {
	client := server.Dynamic.Resource(resourceOf(kind)).Namespace(o.GetNamespace())
	err := client.Delete(ctx, o.GetName(), metav1.DeleteOptions{})
	if err == nil && kind == plan.Namespace {
		// No controller runs that would finish the deletion.
		if o, err = client.Get(ctx, o.GetName(), metav1.GetOptions{}); err == nil {
			delete(o.Object, "spec")
			_, err = client.Update(ctx, o, metav1.UpdateOptions{}, "finalize")
		}
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
