package drift_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const partOf = "applyset.kubernetes.io/part-of"

// newSet creates the manifest's objects as the ApplySet "set", with pruning on.
func newSet(t *testing.T, manifest string) *subject {
	t.Helper()
	s := newSubject(t, manifest)
	s.applySet, s.options.Prune = "set", true
	s.repair()
	return s
}

func (s *subject) setID() string {
	digest := sha256.Sum256([]byte("set." + s.namespace + ".Secret."))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(digest[:]) + "-v1"
}

func (s *subject) wantExisting(want bool, kind string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		if object := s.get(kind, name); (object != nil && object.GetDeletionTimestamp() == nil) != want {
			s.t.Errorf("%s %s exists: %t, want %t", kind, name, !want, want)
		}
	}
}

func TestPruneFollowsTheSpecification(t *testing.T) {
	t.Parallel()
	other := newSubject(t, "")
	s := newSet(t, configMap("stays", "")+configMap("goes, namespace: "+other.namespace, "")+deployment(""))
	s.create(person, configMap("unrelated", ""))
	wantText(t, s.get("Secret", "set"), `/id":"`+s.setID(), `/tooling":"kubectl-usercluster/v1"`,
		`/contains-group-kinds":"ConfigMap,Deployment.apps"`, `/additional-namespaces":"`+other.namespace+`"`)
	wantText(t, s.get("ConfigMap", "stays"), partOf+`":"`+s.setID())

	s.manifest, s.options.Prune = configMap("stays", ""), false
	s.wantDrift(s.tryRepair(), "Unwanted ConfigMap goes", "Unwanted Deployment app")
	wantText(t, s.get("Secret", "set"), "Deployment.apps", other.namespace)

	s.options.Prune = true
	s.repair()
	s.wantExisting(false, "Deployment", "app")
	other.wantExisting(false, "ConfigMap", "goes")
	s.wantExisting(true, "ConfigMap", "stays", "unrelated")
	wantText(t, s.get("Secret", "set"), `/contains-group-kinds":"ConfigMap"`, `/additional-namespaces":""`)
}

func TestParentIsWidenedFirst(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("app", ""))
	s.manifest += deployment("")
	s.proxied().Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return r.Write() && strings.Contains(r.Path, "/secrets/") }))
	s.tryRepair()
	s.wantExisting(false, "Deployment", "app")
}

func TestNothingIsPrunedAfterAFailure(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("old", ""))
	s.manifest = deployment("ports: [{containerPort: 99999}]")
	s.tryRepair()
	s.wantExisting(true, "ConfigMap", "old")
	wantText(t, s.get("Secret", "set"), "ConfigMap,Deployment.apps")
}

func TestForbiddenListIsAnError(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("app", ""))
	reader := s.cluster.UserIn(t, s.namespace, testenv.Rule("get", "*", "*"))
	wantText(t, s.as(reader.Config()).diff().Clusters[0].Errors, "listing the members of ApplySet set", "forbidden")
}

func TestOtherSetsAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("theirs", "a: b"))
	s.applySet, s.manifest = "second", configMap("theirs", "a: c")
	wantText(t, s.tryRepair(), "belongs to another ApplySet")
	s.manifest = configMap("mine", "")
	s.repair()
	wantText(t, s.get("ConfigMap", "theirs"), s.setID(), `"a":"b"`)

	s.create(person, "{apiVersion: v1, kind: Secret, metadata: {name: kubectls, annotations: {applyset.kubernetes.io/tooling: kubectl/v1.34.0}}}\n---\n"+
		"{apiVersion: v1, kind: Secret, metadata: {name: plain}}")
	proxy := s.proxied()
	for name, want := range map[string]string{"kubectls": "kubectl/v1.34.0", "plain": "is not the parent of an ApplySet"} {
		s.applySet = name
		wantText(t, s.tryRepair().Clusters[0].Errors, want)
	}
	wantNoWrites(t, proxy)
}

func TestInheritedLabelsAreNoMembership(t *testing.T) {
	t.Parallel()
	const service = "---\n{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {selector: {a: b}, ports: [{port: 80}]}}\n"
	s := newSet(t, service+configMap("app", "")+"---\n{apiVersion: v1, kind: Endpoints, metadata: {name: manual}}\n")
	label := ", labels: {" + partOf + ": " + s.setID() + "}"
	s.create(controller, "{apiVersion: v1, kind: Endpoints, metadata: {name: app"+label+"}}\n"+
		configMap("copy"+label+", ownerReferences: [{apiVersion: v1, kind: Service, name: app, uid: u, controller: true}]", ""))
	s.manifest = service + configMap("app", "")
	s.repair()
	s.wantExisting(false, "Endpoints", "manual")
	s.wantExisting(true, "Endpoints", "app")
	s.wantExisting(true, "ConfigMap", "copy")
}

func TestNamespaceIsNeverPruned(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("app", ""))
	used, spent := s.namespace+"-used", s.namespace+"-spent"
	stays := configMap("app, namespace: "+used, "")
	s.manifest = namespace(used) + namespace(spent) + stays + configMap("app, namespace: "+spent, "")
	s.repair()

	s.manifest = stays
	s.wantDrift(s.diff(), "Unwanted ConfigMap app")
	wantText(t, s.repair().Clusters[0].Warnings, "Namespace "+used, "still has objects in it", "Namespace "+spent, "delete it yourself")
	s.wantExisting(true, "Namespace", used, spent)
}

func TestDefinitionIsPrunedOnlyWithNoOtherObjects(t *testing.T) {
	t.Parallel()
	const group = "pruned.example.com"
	s := newSet(t, definition(group)+thing(group, "ours"))
	s.manifest = thing(group, "ours")
	wantText(t, s.repair().Clusters[0].Warnings, "still has objects of its kind")

	s.create(person, thing(group, "theirs"))
	s.manifest = configMap("app", "")
	wantText(t, s.repair().Clusters[0].Warnings, "Thing "+s.namespace+"/theirs")
	s.wantExisting(false, "Thing."+group, "ours")

	s.cluster.Delete(t, s.ref("Thing."+group, "theirs"))
	s.tryRepair()
	s.wantExisting(false, "CustomResourceDefinition", "things."+group)
}

func TestSetCreatesItsOwnNamespace(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "")
	s.namespace += "-new"
	s.applySet, s.manifest = "configmap/set", configMap("app", "")+namespace(s.namespace)
	s.repair()
	wantText(t, s.get("ConfigMap", "set"), `"ConfigMap,Namespace"`)
}

func TestObjectCreatedDuringARepairKeepsItsDefinition(t *testing.T) {
	t.Parallel()
	const group = "late.example.com"
	s := newSet(t, definition(group)+configMap("app", "a: b"))
	s.manifest = configMap("app", "a: c")
	things, late := s.cluster.Resource(t, "Thing."+group, s.namespace), testenv.Objects(t, thing(group, "late"))[0]
	beforeFirstWrite(s, func(ctx context.Context) error {
		_, err := things.Create(ctx, late, metav1.CreateOptions{})
		return err
	})
	wantText(t, s.repair().Clusters[0].Warnings, "Thing "+s.namespace+"/late")
	s.wantExisting(true, "CustomResourceDefinition", "things."+group)
}

func TestObjectTakenOutOfTheSetAfterTheListStays(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("app", "")+configMap("saved", ""))
	s.manifest = configMap("app", "")
	s.proxied().Intercept(testenv.Before(func(testenv.Request) {
		unlabel := []byte(`{"metadata":{"labels":null}}`)
		if _, err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Patch(t.Context(), "saved", types.MergePatchType, unlabel, metav1.PatchOptions{}); err != nil {
			t.Error(err)
		}
	}).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/saved") }))
	s.repair()
	s.wantExisting(true, "ConfigMap", "saved")
}

func TestIgnoreDoesNotReachTheSetsRecord(t *testing.T) {
	t.Parallel()
	s := newSet(t, configMap("app", ""))
	s.options.Ignore = []string{"*:.metadata.annotations"}
	s.manifest += deployment("")
	s.repair()
	s.manifest = configMap("app", "")
	s.wantDrift(s.diff(), "Unwanted Deployment app")
}

func TestNothingIsPrunedWhileAMemberIsBeingDeleted(t *testing.T) {
	t.Parallel()
	const held = "held, finalizers: [example.com/hold]"
	s := newSet(t, configMap(held, "a: old")+configMap("former", ""))
	if err := s.cluster.Typed.CoreV1().ConfigMaps(s.namespace).Delete(t.Context(), "held", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	s.manifest = configMap(held, "a: new")
	for _, got := range []*report.Report{s.diff(), s.tryRepair()} {
		s.wantDrift(got, ".data.a", ".metadata.deletionTimestamp", "Unwanted ConfigMap former")
		wantText(t, got, "it waits for ConfigMap "+s.namespace+"/held")
	}
}
