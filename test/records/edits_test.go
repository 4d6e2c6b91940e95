package records_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// apply deploys objects by server-side apply, in the scene's namespace.
func (s *scene) apply(manager, documents string) {
	s.t.Helper()
	for _, object := range testenv.Objects(s.t, documents) {
		object.SetNamespace(s.namespace)
		s.ApplyObjects(s.t, manager, object)
	}
}

// wantEdits expects exactly these, each as "Kind name path=value by manager".
func (s *scene) wantEdits(got *report.Report, want ...string) {
	s.t.Helper()
	var found []string
	for _, object := range got.Clusters[0].Objects {
		if object.State == report.ObjectInSync {
			continue
		}
		if object.State != report.ObjectEdited || object.Action != "" || object.Reason != report.ReasonNoDesiredState || object.Audited == "" {
			s.t.Errorf("want an edit that is not repaired: %s", asJSON(object))
		}
		for _, change := range object.Changes {
			found = append(found, fmt.Sprintf("%s %s %s=%s by %s", object.Kind, object.Name, change.Path, asJSON(change.Live), change.Writer()))
			if change.Manager != "" && change.Subresource != "scale" && change.Time.IsZero() {
				s.t.Errorf("%s has no time", change.Path)
			}
		}
	}
	if slices.Sort(found); !slices.Equal(found, want) || got.Summary.Errors > 0 {
		s.t.Errorf("found %q\nwant %q\n%s", found, want, asJSON(got.Clusters[0].Errors))
	}
}

func warningsOf(got *report.Report, id string) (messages []string) {
	for _, warning := range got.Clusters[0].Warnings {
		if warning.ID == id {
			messages = append(messages, warning.Message)
		}
	}
	return messages
}

func TestEditsOfWhatAnyToolDeployedAreFoundAndNeverRepaired(t *testing.T) {
	s := newScene(t, "all")
	s.create("argocd-controller", deployment("argo", "", ""))
	s.create("an-operator", configMap("operated", "mode: wanted, other: wanted"))
	s.apply("pipeline", configMap("overwritten", "mode: wanted")+deployment("piped", "", ""))
	s.kubectl(configMap("served", "mode: wanted"), "apply", "--server-side", "-f", "-")
	s.apply("pipeline", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: admin}}")
	s.wantEdits(s.diff())

	s.kubectl("", "set", "env", "deployment/argo", "DEBUG=yes")
	s.kubectl("", "scale", "deployment/argo", "--replicas=3")
	s.Patch(t, "k9s", s.ref("ConfigMap", "operated"), "data: {mode: edited}")
	s.edit("ConfigMap", "overwritten", "data: {mode: edited}")
	s.edit("ConfigMap", "served", "data: {more: added}")
	s.edit("Secret", "login", "stringData: {password: "+password+"}")
	s.kubectl("", "scale", "deployment/piped", "--replicas=0")
	got := s.repair()
	s.wantEdits(got,
		`ConfigMap operated .data.mode="edited" by k9s`,
		`ConfigMap overwritten .data.mode="edited" by kubectl-edit`,
		`ConfigMap served .data.more="added" by kubectl-edit`,
		`Deployment argo .spec.replicas=3 by kubectl scale`,
		`Deployment argo .spec.template.spec.containers[name=app].env[name=DEBUG]={"name":"DEBUG","value":"yes"} by kubectl-set`,
		`Deployment piped .spec.replicas=0 by `,
		`Secret login .data.password="***" by kubectl-edit`,
	)
	wantNoText(t, got, password, report.WarningDangerousEdit)
	s.wantNoWrites()

	// A value that its deployer takes over is no edit any more.
	s.apply("pipeline", configMap("overwritten", "mode: edited"))
	s.options.Objects, s.options.Ignore = []string{"configmap"}, []string{"ConfigMap/operated:.data.mode"}
	s.wantEdits(s.diff(), `ConfigMap served .data.more="added" by kubectl-edit`)
}

func TestWhatPeopleRightlyDoIsNoEdit(t *testing.T) {
	s := newScene(t, "all")
	s.apply("kustomize-controller", deployment("restarted", "", "")+deployment("autoscaled", "", "")+configMap("labelled", "mode: wanted"))
	s.apply("kustomize-controller", strings.Replace(deployment("uncounted", "", ""), "  replicas: 1\n", "", 1))
	s.kubectl("", "rollout", "restart", "deployment/restarted")
	s.kubectl("", "label", "configmap", "labelled", "team=shop")
	s.kubectl("", "autoscale", "deployment/autoscaled", "--min=2", "--max=9")
	s.kubectl("", "scale", "deployment/autoscaled", "--replicas=8")
	// What was made by hand has no deployer to differ from, and what a deployer has adopted keeps its maker's fields.
	s.kubectl("", "create", "configmap", "notes", "--from-literal=a=1")
	s.edit("ConfigMap", "notes", "data: {b: '2'}")
	s.kubectl("", "create", "configmap", "adopted", "--from-literal=a=1")
	s.apply("kustomize-controller", configMap("adopted", "b: '2'"))
	s.wantEdits(s.diff())
	wantNoText(t, fmt.Sprint(s.proxy.Requests()), "configmaps/labelled", "configmaps/notes")
}

func TestAnEditThatRewroteLastAppliedDoesNotHide(t *testing.T) {
	for _, from := range []string{"all", "last-applied"} {
		s := newScene(t, from)
		s.kubectl(configMap("app", "mode: wanted"), "apply", "-f", "-")
		s.kubectl(strings.Replace(s.kubectl("", "get", "configmap", "app", "-o", "yaml"), "mode: wanted", "mode: replaced", 1), "replace", "-f", "-")
		got := s.repair()
		s.wantEdits(got, `ConfigMap app .data.mode="replaced" by kubectl-replace`)
		wantText(t, got, "kubectl-replace has rewritten its last-applied annotation")

		s.kubectl(configMap("app", "mode: replaced"), "apply", "-f", "-")
		s.wantFindings(s.diff())
	}
}

func TestApplyingAnExportIsAnEditOnlyOfSomebodyElsesObject(t *testing.T) {
	s := newScene(t, "all")
	s.create("an-operator", configMap("operated", "mode: wanted"))
	s.kubectl(configMap("applied", "mode: wanted"), "apply", "-f", "-")
	s.Patch(t, "an-operator", s.ref("ConfigMap", "applied"), "data: {injected: 'yes'}")
	for _, name := range []string{"operated", "applied"} {
		s.kubectl(strings.Replace(s.kubectl("", "get", "configmap", name, "-o", "yaml"), "mode: wanted", "mode: fixed", 1), "apply", "-f", "-")
	}
	s.wantEdits(s.diff(), `ConfigMap operated .data.mode="fixed" by kubectl-client-side-apply`)
}

func TestAnEditThatGrantsAccessOrPrivilegesIsCritical(t *testing.T) {
	s := newScene(t, "edits")
	s.create("an-operator", `
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admins},
 roleRef: {kind: ClusterRole, name: admin, apiGroup: rbac.authorization.k8s.io}, subjects: [{kind: Group, name: ops}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {automountServiceAccountToken: false, containers: [{name: web, image: "web:1"}]}}
`)
	s.kubectl("", "set", "subject", "rolebinding/admins", "--user=mallory")
	s.kubectl("", "debug", "web", "--image=busybox", "--container=shell", "--profile=sysadmin")
	got := s.diff()
	s.wantFindings(got, "Edited Pod web", "Edited RoleBinding admins")
	wantText(t, warningsOf(got, report.WarningDangerousEdit),
		"web was edited with kubectl", "has privileges on its node", "grants access: the ClusterRole admin to Group ops, User mallory")
	wantText(t, got.Clusters[0].Warnings, `"level":"error"`)
	wantText(t, got.Clusters[0].Objects, ".spec.ephemeralContainers[name=shell]")
}

func TestAnObjectWithContentAndNoRecordedWriterIsUnchecked(t *testing.T) {
	s := newScene(t, "edits")
	s.create("an-operator", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: bare}}\n"+configMap("wiped", "mode: wanted"))
	s.wantEdits(s.diff())
	s.edit("ServiceAccount", "bare", "imagePullSecrets: [{name: registry}]")
	s.edit("ConfigMap", "wiped", "{metadata: {managedFields: [{}]}, data: {mode: edited}}")
	got := s.diff()
	s.wantFindings(got, "Error ConfigMap wiped", "Error ServiceAccount bare")
	wantText(t, got, `"unchecked":2`, `"reason":"untracked"`)
}

func TestAKindThatCannotBeListedIsUncheckedUnlessItIsLeftOut(t *testing.T) {
	s := newScene(t, "all")
	s.options.HandMade = true
	s.create("an-operator", configMap("app", "mode: wanted"))
	viewer := s.as(s.UserIn(t, s.namespace, testenv.Rule("get,list,watch", "", "configmaps,serviceaccounts")))
	got := viewer.diff()
	errors := got.Clusters[0].Errors
	if len(errors) != 1 || len(errors[0].Message) > 200 || errors[0].Reason != report.ReasonForbidden {
		t.Fatalf("want one short error: %s", asJSON(errors))
	}
	wantText(t, errors, fmt.Sprint(len(got.Coverage.UnreadKinds), " kinds"), "--object")
	wantText(t, got.Coverage, "secrets", "deployments.apps")

	viewer.options.Objects = []string{"configmap"}
	s.edit("ConfigMap", "app", "data: {more: added}")
	got = viewer.diff()
	s.wantEdits(got, `ConfigMap app .data.more="added" by kubectl-edit`)
	wantText(t, warningsOf(got, "RecordsUnread"), "the source helm")
}

func TestOnlyAnAPIThatStoresNothingMayBeDown(t *testing.T) {
	for group, failures := range map[string]int{"metrics.k8s.io": 0, "widgets.example.com": 1} {
		s := newScene(t, "all")
		entry := fmt.Sprintf(`"items":[{"metadata":{"name":%q},"versions":[{"version":"v1","freshness":"Stale"}]},`, group)
		announce := testenv.Rewrite(func(_ testenv.Request, body []byte) []byte {
			return []byte(strings.Replace(string(body), `"items":[`, entry, 1))
		}).When(func(r testenv.Request) bool { return r.Path == "/apis" })
		fail := testenv.Refuse(http.StatusServiceUnavailable).When(func(r testenv.Request) bool { return r.Path == "/apis/"+group+"/v1" })
		s.proxy.Intercept(func(ctx context.Context, w http.ResponseWriter, r testenv.Request) bool {
			return announce(ctx, w, r) || fail(ctx, w, r)
		})
		if got := s.diff(); got.Summary.Errors != failures {
			t.Errorf("with %s down, want %d errors: %s", group, failures, asJSON(got))
		}
	}
}

func TestWhatNoUpdateCanTakeBackIsStillDrift(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {automountServiceAccountToken: false, containers: [{name: web, image: "web:1"}]}}`})
	s.kubectl("", "debug", "web", "--image=busybox", "--container=look", "--profile=baseline")
	s.wantFindings(s.diff())

	// The server allocates from the upper part of the range first.
	s.edit("Service", "web", "[{op: replace, path: /spec/ports/0/nodePort, value: 30025}]")
	s.kubectl("", "debug", "web", "--image=busybox", "--container=root", "--profile=sysadmin")
	got := s.repair()
	s.wantFindings(got, "Modified Service web", "Modified Pod web")
	wantText(t, got, "pinned to 30025", "ephemeralContainers[name=root]", string(report.ReasonUnrepairable))
	s.wantNoWrites()
}

func TestWatchSeesEditsAndTellsOfDeletions(t *testing.T) {
	s := newScene(t, "all")
	s.store(record{name: "gone", status: "uninstalled"})
	s.create("an-operator", configMap("operated", "mode: wanted, other: wanted"))
	s.kubectl(configMap("applied", "mode: wanted"), "apply", "-f", "-")
	await := s.watch()
	s.edit("ConfigMap", "operated", "data: {mode: edited}")
	await(`"state":"Edited"`)
	s.Patch(t, "an-operator", s.ref("ConfigMap", "operated"), "data: {mode: wanted}")
	await(`"state":"InSync","reason":""`)
	s.Delete(t, s.ref("ConfigMap", "applied"))
	var told []string
	for _, event := range await(`"objects":[]`) {
		if event.Object != nil {
			told = append(told, fmt.Sprint(event.Type, " ", event.Object.Name))
		} else if event.Type == report.EventSkipped {
			wantText(t, event.Message, s.namespace+"/gone")
		}
	}
	if want := []string{"Drifted operated", "Resolved operated", "Deleted applied"}; !slices.Equal(told, want) {
		t.Errorf("told %q, want %q", told, want)
	}
}
