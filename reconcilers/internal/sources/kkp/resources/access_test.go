package resources_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	owner        = "owner@example.com"
	ownersGroup  = "ClusterRoleBinding system:kubermatic:owners"
	viewersRole  = "ClusterRole system:kubermatic:viewers"
	ownerBinding = "ClusterRoleBinding usercluster:cluster-admin"
	addMallory   = "[{op: add, path: /subjects/-, value: {kind: User, name: mallory}}]"
)

func accessObjects(t testing.TB) []*object {
	t.Helper()
	return testenv.Objects(t, testenv.ReadFile(t, "testdata/access.yaml"))
}

func (w *world) installAccess(t *testing.T) {
	t.Helper()
	w.user.ApplyObjects(t, api.UserFieldManager, accessObjects(t)...)
}

// dashboardBinding is one as KKP names it.
func dashboardBinding(role string, users ...string) *rbacv1.ClusterRoleBinding {
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "q7wzk2m9xb:" + role, Labels: map[string]string{"component": "userClusterBinding"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
	}
	for _, user := range users {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: user})
	}
	return binding
}

func (w *world) bind(ctx context.Context, binding *rbacv1.ClusterRoleBinding) error {
	_, err := w.user.Typed.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{FieldManager: api.UserFieldManager})
	return err
}

func wantWarnings(t *testing.T, outcome *report.Cluster, id string, messages ...string) {
	t.Helper()
	var got []string
	for _, warning := range warningsOf(outcome, id) {
		got = append(got, warning.Message)
	}
	wantSameNames(t, "the warnings "+id, got, messages)
}

func TestWhoMayGetIn(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"ClusterRole", "ClusterRoleBinding"}
	w.installAccess(t)
	for _, name := range recordedNames(accessObjects(t)) {
		if row := rowOf(t, w.check(t), name); row.State != report.ObjectInSync {
			t.Errorf("%s, as KKP has it, is %s: %v", name, row.State, row.Changes)
		}
	}
	w.runController(t, "v2.31.0", "-owner-email", owner)
	must(t, w.bind(t.Context(), dashboardBinding("cluster-admin", owner)))
	must(t, w.bind(t.Context(), dashboardBinding("edit", "added@example.com")))
	const editors = "ClusterRoleBinding q7wzk2m9xb:edit gives the role edit to User added@example.com"
	w.converge(t)

	t.Run("tampering is found, attributed and repaired", func(t *testing.T) {
		w.user.Patch(t, person, ref(ownersGroup), addMallory)
		w.user.Patch(t, person, ref(viewersRole), "[{op: add, path: /rules/2/resources/-, value: secrets}]")
		w.user.Patch(t, person, ref("ClusterRole view"), "{metadata: {labels: {component: other}}}")
		w.user.Delete(t, ref("ClusterRoleBinding q7wzk2m9xb:cluster-admin"))

		drift := w.check(t)
		wantOutOfSync(t, drift, ownersGroup, viewersRole, "ClusterRole view", ownerBinding)
		wantReported(t, rowOf(t, drift, ownersGroup), []string{"subjects"})
		wantReported(t, rowOf(t, drift, viewersRole), []string{"rules"})
		wantReported(t, rowOf(t, drift, "ClusterRole view"), []string{"metadata.labels.component"})
		if effect := rowOf(t, drift, ownerBinding).Effect; !strings.Contains(effect, owner) {
			t.Errorf("the plan does not say who becomes cluster-admin: %q", effect)
		}
		w.converge(t)
		wantWarnings(t, w.check(t), "DashboardAccess", editors, ownerBinding+" gives the role cluster-admin to User "+owner)
	})

	t.Run("the dashboard's subjects are listed, and never drift", func(t *testing.T) {
		w.user.Patch(t, "kubermatic-api", ref(ownerBinding), "{subjects: [{kind: Group, name: ops}, {kind: ServiceAccount, namespace: ci, name: runner}]}")
		wantWarnings(t, w.wantQuiet(t), "DashboardAccess", editors, ownerBinding+" gives the role cluster-admin to Group ops, ServiceAccount ci/runner")
	})

	t.Run("a binding without its label counts as absent", func(t *testing.T) {
		w.user.Patch(t, person, ref(ownerBinding), "{metadata: {labels: null}}")
		wantOutOfSync(t, w.check(t), "ClusterRoleBinding usercluster2:cluster-admin")
		w.converge(t)
	})

	t.Run("a binding that KKP creates meanwhile is not doubled", func(t *testing.T) {
		w.user.Create(t, person, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: audit, labels: {component: userClusterRole}}}")
		wantOutOfSync(t, w.check(t), "ClusterRoleBinding usercluster:audit")
		w.proxy.Intercept(testenv.Before(func(testenv.Request) {
			if err := w.bind(t.Context(), dashboardBinding("audit")); err != nil {
				t.Error(err)
			}
		}).Times(1).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/usercluster:audit") }))
		defer w.proxy.Intercept(nil)
		w.wantQuiet(t)
	})
}

const sourceRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: namespace-viewer, namespace: kube-system, labels: {component: userClusterRole}}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
`

func namespaceDocument(name string) string {
	return "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

func TestRolesAreClonedIntoEveryNamespace(t *testing.T) {
	const source, clone = "Role kube-system/namespace-viewer", "Role shop/namespace-viewer"
	w := newOwnWorld(t)
	w.options.Objects = []string{"Namespace", "Role/namespace-viewer"}
	w.user.Create(t, "addon", sourceRole+namespaceDocument("shop")+namespaceDocument("leaving"))
	w.user.Delete(t, ref("Namespace leaving"))

	clones := slices.DeleteFunc(namesOf(w.check(t)), func(name string) bool { return !strings.HasPrefix(name, "Role ") })
	var want []string
	for namespace := range strings.FieldsSeq("cloud-init-settings default kube-node-lease kube-public kubernetes-dashboard shop") {
		want = append(want, "Role "+namespace+"/namespace-viewer")
	}
	wantSameNames(t, "the clones", clones, want)
	w.converge(t)

	widen := func() {
		w.user.Patch(t, person, ref(clone), "{metadata: {labels: {extra: x}, annotations: {kept: x}}, rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]}")
	}
	widen()
	wantReported(t, rowOf(t, w.check(t), clone), []string{"metadata.labels.extra", "rules"})
	w.converge(t)
	original, repaired := w.user.Get(t, ref(source)), w.user.Get(t, ref(clone))
	wantFieldsOf(t, original, repaired, []string{"rules", "metadata.labels"})
	if len(original.GetFinalizers()) > 0 || repaired.GetAnnotations()["kept"] == "" {
		t.Errorf("the source has the finalizers %q, and the clone the annotations %q", original.GetFinalizers(), repaired.GetAnnotations())
	}

	widen()
	w.user.Patch(t, api.UserFieldManager, ref(source), "{metadata: {finalizers: [kubermatic.k8c.io/user-cluster-role]}}")
	defer w.user.Patch(t, api.UserFieldManager, ref(source), "{metadata: {finalizers: null}}")
	w.user.Delete(t, ref(source))
	w.wantQuiet(t)
}

func TestWhatARoleCannotReadIsAnError(t *testing.T) {
	w := newOwnWorld(t)
	// Konnectivity cannot be planned without the Nodes.
	w.runController(t, "v2.31.0", "-owner-email", owner, "-konnectivity-enabled=false")
	w.converge(t)
	w.user.Create(t, "addon", sourceRole)

	rules := []rbacv1.PolicyRule{testenv.Rule("get", "*", "*")}
	wantUnchecked := func(subjects ...string) {
		t.Helper()
		kubeconfig := w.user.UserWith(t, rules...).Kubeconfig()
		w.seed.Patch(t, person, ref("Secret "+ownNamespace+"/admin-kubeconfig"), fmt.Sprintf("{stringData: {kubeconfig: %q}}", kubeconfig))
		var got []string
		for _, note := range w.check(t).Errors {
			subject, _, _ := strings.Cut(note.Message, " are not checked: listing ")
			got = append(got, subject)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(subjects))) {
			t.Errorf("got errors about %q, want %q", got, subjects)
		}
	}
	all := []string{
		"the Nodes' labels and Flatcar's objects", "the cloned Roles",
		"the dashboard's bindings", "the dashboard's bindings to roles other than Kubernetes' own",
	}
	wantUnchecked(all...)
	// The Roles are now known, but not the namespaces that they are cloned into.
	rules = append(rules, testenv.Rule("list", rbacv1.GroupName, "roles"))
	wantUnchecked(all...)

	w.options.Objects = []string{"Secret"}
	wantUnchecked()
}

func TestAFailedListIsAnErrorOfItsPartAlone(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"Role/namespace-viewer", "ClusterRoleBinding/system:kubermatic:owners"}
	w.proxy.Intercept(testenv.Refuse(http.StatusBadRequest).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/roles") }))
	outcome := w.repair(t)
	if !strings.HasPrefix(outcome.Reason, "the cloned Roles are not checked: listing roles") || !rowOf(t, outcome, ownersGroup).Repaired {
		t.Errorf("got %+v", outcome)
	}
}
