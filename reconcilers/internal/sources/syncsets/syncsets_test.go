package syncsets_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

func TestWhichSetsApply(t *testing.T) {
	b := newBed(t)
	ft.Mentions(t, ft.Skips(b.expect("", "")), "no SyncSet or SelectorSyncSet applies")
	for name, selector := range map[string]string{
		"all-absent":   "resourceApplyMode: Upsert",
		"all-empty":    "clusterDeploymentSelector: {}",
		"all-matching": "clusterDeploymentSelector: {matchLabels: {region: eu}}",
		"all-other":    "clusterDeploymentSelector: {matchLabels: {region: us}}",
		"all-invalid":  "clusterDeploymentSelector: {matchExpressions: [{key: region, operator: Near}]}",
	} {
		b.add(name, selector+", "+resources(configMap(name, "")))
	}
	b.add("deleting", resources(configMap("deleting", "")))
	b.Patch(syncSet, "deleting", "metadata: {finalizers: [example.com/keep]}")
	b.remove("deleting")
	b.record("deleting", "result: Success")
	b.add("others", resources(configMap("others", "")))
	b.change("others", "clusterDeploymentRefs: [{name: other}]")
	r := b.expect("ConfigMap all-absent, ConfigMap all-empty, ConfigMap all-matching, ConfigMap deleting", "")
	ft.Equal(t, "the first source", b.Namespace+"/deleting", r.Clusters[0].Objects[0].Source.Name)

	b.Options.From = []string{"syncsets/all-empty", "syncsets/deleting"}
	b.expect("ConfigMap all-empty, ConfigMap deleting", "")
	b.Options.From = []string{"syncsets/all-other"}
	ft.Mentions(t, ft.Errors(b.Check()), "matches no SyncSet")
}

func TestClustersThatHiveDeliversNothingTo(t *testing.T) {
	b := newBed(t)
	b.add("a", resources(configMap("a", "")))
	for annotation, skip := range map[string]string{
		"syncset-pause": "syncset-pause", "reconcile-pause": "reconcile-pause", "relocate": "relocating", "fake-cluster": "fake",
	} {
		b.Patch(deployment, "demo", `[{op: add, path: /metadata/annotations, value: {hive.openshift.io/`+annotation+`: "true"}}]`)
		ft.Mentions(t, ft.Skips(b.expect("", "")), skip)
	}
	b.Patch(deployment, "demo", "{metadata: {annotations: null}, spec: {installed: false}}")
	ft.Mentions(t, ft.Skips(b.expect("", "")), "not installed")
	b.Patch(deployment, "demo", "spec: {installed: true, powerState: Hibernating}")
	ft.Mentions(t, ft.Skips(b.expect("", "")), "hibernating")
	b.Patch(deployment, "demo", "spec: {powerState: Running}")
	b.Patch(deployment, "demo", `status: {conditions: [{type: Unreachable, status: "True"}]}`, "status")
	b.expect("ConfigMap a", "")
}

func TestApplyBehaviors(t *testing.T) {
	b := newBed(t)
	for name, behavior := range map[string]string{"default": `""`, "apply": "Apply", "update": "CreateOrUpdate", "once": "CreateOnly"} {
		b.add(name, "applyBehavior: "+behavior+", "+resources(configMap(name, "mode: wanted")))
	}
	b.expect("ConfigMap apply, ConfigMap default, ConfigMap once, ConfigMap update", "")
	b.Settle()
	b.expectField("ConfigMap", "once", "metadata.labels", `{hive.openshift.io/managed: "true"}`)
	b.expectField("ConfigMap", "apply", "metadata.annotations", "null")

	const stale = `{kubectl.kubernetes.io/last-applied-configuration: '{"data":{"mode":"old"}}'}`
	b.edit("ConfigMap", "apply", "{data: {extra: kept}, metadata: {annotations: "+stale+"}}")
	b.expect("", "")
	for _, name := range []string{"default", "apply", "update", "once"} {
		b.edit("ConfigMap", name, "data: {mode: edited}")
	}
	b.expect("ConfigMap apply, ConfigMap default, ConfigMap update", "")
	b.Settle()
	b.expectField("ConfigMap", "apply", "data", "{mode: wanted, extra: kept}")
	b.expectField("ConfigMap", "apply", "metadata.annotations", stale)
	b.expectField("ConfigMap", "once", "data", "{mode: edited}")
}

func TestAnImmutableObjectIsReplacedOnlyIfAsked(t *testing.T) {
	b := newBed(t)
	b.add("a", resources(configMap("a", "mode: wanted")))
	b.create(hive, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: TARGET}, immutable: true, data: {mode: old}}")
	ft.Equal(t, "drift", []string{"ConfigMap a"}, ft.Drift(b.Repair()))
	ft.Equal(t, "writes", nil, b.Writes())
	b.Options.Recreate = true
	b.Settle()
}

func TestObjectsAreWrittenAfterWhatTheyNeedOfOtherSets(t *testing.T) {
	b := newBed(t)
	b.add("a", resources("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: TARGET-new}}"))
	b.add("b", resources("{apiVersion: v1, kind: Namespace, metadata: {name: TARGET-new, namespace: dropped}}"))
	b.Settle()
	b.add("c", resources("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: TARGET-absent}}"))
	ft.Mentions(t, ft.Errors(b.Repair()), "not found")
}

func (b *bed) addSource(namespace string) {
	b.Load(`{apiVersion: v1, kind: Secret, type: example.com/login, stringData: {password: ` + password + `}, immutable: false,
  metadata: {name: source, namespace: ` + namespace + `, labels: {team: a}, finalizers: [example.com/keep],
    annotations: {note: b, kubectl.kubernetes.io/last-applied-configuration: "{}"}}}`)
}

func mapping(source, target string) string {
	return "secretMappings: [{sourceRef: {name: source, " + source + "}, targetRef: {name: " + target + ", namespace: TARGET}}]"
}

func TestMappedSecrets(t *testing.T) {
	b := newBed(t)
	elsewhere := b.Management.Namespace(t)
	b.addSource(b.Namespace)
	b.addSource(elsewhere)
	b.add("a", mapping("", "a"))
	b.add("b", mapping("namespace: HUB", "b"))
	b.add("all-c", mapping("namespace: "+elsewhere, "c"))
	b.expect("Secret a, Secret b, Secret c", "")
	b.Settle()
	for path, want := range map[string]string{
		"type": "example.com/login", "immutable": "false", "metadata.finalizers": "null",
		"metadata.labels": `{team: a, hive.openshift.io/managed: "true"}`, "metadata.annotations": "{note: b}",
	} {
		b.expectField("Secret", "c", path, want)
	}
	b.Patch("Secret", "source", "stringData: {password: rotated-"+password+"}")
	b.expect("Secret a, Secret b", "")
	b.Settle()
	ft.Equal(t, "the copy", "rotated-"+password, ft.Data(b.User.Get(t, b.on("Secret", "a")), "password"))
}

func TestAFaultEndsItsSetAlone(t *testing.T) {
	b := newBed(t)
	elsewhere := b.Management.Namespace(t)
	b.addSource(b.Namespace)
	b.addSource(elsewhere)
	b.add("sound", resources(configMap("sound", "")))
	before, after := configMap("before", ""), configMap("after", "")
	last := ", " + patches(patchOf("ConfigMap", "absent", "merge", "{}"))
	for name, test := range map[string]struct{ spec, fault, delivered string }{
		"foreign-source": {resources(before) + ", " + mapping("namespace: "+elsewhere, "x"), "only from its own", ""},
		"unnamed-source": {resources(before) + `, secretMappings: [{sourceRef: {name: ""}, targetRef: {name: x}}]`, "has no name", ""},
		"patch-type":     {resources(before) + ", " + patches(patchOf("ConfigMap", "x", "fuzzy", "{}")), `patchType "fuzzy"`, ""},
		"mode":           {resources(before) + ", resourceApplyMode: Mirror", "resourceApplyMode", ""},
		"openshift-role": {resources(before, "{apiVersion: authorization.openshift.io/v1, kind: Role, metadata: {name: x}}"), "Hive refuses a Role", ""},
		"template":       {"enableResourceTemplates: true, " + resources(before, configMap("x", `a: "{{ nope }}"`)), `resources[1]: .data.a: its template does not parse`, ""},
		"no-namespace":   {resources(before, "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}", after), "resources[1]: ConfigMap x has no namespace", "before"},
		"unserved":       {resources(before, "{apiVersion: example.com/v1, kind: Gizmo, metadata: {name: x}}", after), "does not serve Gizmo", "before"},
		"generate-name":  {resources(before, "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: x-, namespace: TARGET}}", after), "generateName", "before"},
		"all-no-source":  {resources(before) + ", " + mapping("", "x") + last, "sourceRef has no namespace", "before"},
		"no-target":      {resources(before) + ", secretMappings: [{sourceRef: {name: source}, targetRef: {name: x}}]" + last, "Secret x has no namespace", "before"},
		"lost-source":    {resources(before) + ", secretMappings: [{sourceRef: {name: lost}, targetRef: {name: x, namespace: TARGET}}]" + last, "missing on the hub", "before"},
		"broken-patch":   {resources(before) + ", " + patches(patchOf("ConfigMap", "x", "json", "{a: b}")), "must be a list", "before"},
		"strategic":      {resources(before) + ", " + patches(patchOf("APIServer", "cluster", "", "{spec: {}}")), "refuses a strategic patch", "before"},
	} {
		b.add(name, test.spec)
		r := b.Check()
		ft.Mentions(t, ft.Errors(r), test.fault)
		ft.Equal(t, name+": drift", strings.Fields(test.delivered+" sound"), strings.Fields(strings.ReplaceAll(strings.Join(ft.Drift(r), " "), "ConfigMap", "")))
		for _, request := range b.ToManagement.Requests() {
			if strings.Contains(request.Path, "/"+elsewhere+"/") {
				t.Errorf("%s: %s reads another namespace", name, request)
			}
		}
		b.remove(name)
	}
}

func TestGenerateNameIsSkipped(t *testing.T) {
	b := newBed(t)
	b.add("a", "applyBehavior: CreateOnly, "+resources("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: x-, namespace: TARGET}}", configMap("a", "")))
	b.expect("ConfigMap a", "StepNotChecked")
}

func TestTemplates(t *testing.T) {
	b := newBed(t)
	const region = `'{{ fromCDLabel "region" }}'`
	b.add("all-on", "enableResourceTemplates: true, "+resources(configMap(region,
		"region: "+region+`, none: 'x{{ fromCDLabel "none" }}', data: "{{ .X }}", number: "{{ 1 }}", defines: '{{ define "a" }}{{ end }}y'`)))
	b.add("plain", resources(configMap("plain", "region: "+region))+", "+patches(patchOf("ConfigMap", "plain", "merge", "data: {patched: '{{ 1 }}'}")))
	b.add("patch", "enablePatchTemplates: true, "+resources(configMap("patched", "plain: '{{ 1 }}'"))+", "+patches(
		patchOf("ConfigMap", "patched", "merge", "data: {skipped: '{{ nope }}'}"), patchOf("ConfigMap", "patched", "merge", "data: {region: "+region+"}")))
	ft.Mentions(t, ft.Errors(b.Repair()), "patches[0]: its template does not parse")
	b.expectField("ConfigMap", "eu", "data", `{region: eu, none: x, data: <no value>, number: "1", defines: "y"}`)
	b.expectField("ConfigMap", "plain", "data", "{region: "+region+", patched: '{{ 1 }}'}")
	b.expectField("ConfigMap", "patched", "data", "{plain: '{{ 1 }}', region: eu}")
}

func TestPendingOrDrifted(t *testing.T) {
	b := newBed(t)
	b.addPending("a", resources(configMap("a", ""), configMap("shared", "")))
	ft.Mentions(t, ft.Skips(b.expect("", "DeliveryPending")), "until Hive has delivered")
	b.add("b", resources(configMap("b", ""), configMap("shared", "")))
	b.expect("ConfigMap b", "DeliveryPending")
	b.record("a", "result: Success")
	b.expect("ConfigMap a, ConfigMap b, ConfigMap shared", "")
	b.change("a", "resourceApplyMode: Sync")
	b.expect("ConfigMap b", "DeliveryPending")
	b.record("a", `result: Failure, failureMessage: 'quota exceeded for {"secret": "`+password+`"}'`)
	r := b.expect("ConfigMap a, ConfigMap b, ConfigMap shared", "DeliveryFailed")
	ft.Mentions(t, []string{r.Clusters[0].Warnings[0].Message}, "quota exceeded for ***")

	b.Management.Delete(t, b.Ref(clusterSync, "demo"))
	b.expect("", "DeliveryPending, DeliveryPending")
	b.ToManagement.Intercept(testenv.Refuse(403).When(func(r testenv.Request) bool { return strings.Contains(r.Path, "clustersyncs") }))
	b.expect("ConfigMap a, ConfigMap b, ConfigMap shared", "DeliveryUnknown")
}

func TestADeliveryDuringARepairIsNotUndone(t *testing.T) {
	b := newBed(t)
	b.add("a", resources(configMap("a", "mode: old")))
	b.Settle()
	b.ToUser.Intercept(testenv.Before(func(testenv.Request) {
		b.change("a", resources(configMap("a", "mode: new")))
		b.User.Patch(t, hive, b.on("ConfigMap", "a"), "data: {mode: new}")
	}).Times(1))
	ft.Equal(t, "warnings", []string{"DeliveryPending"}, ft.Warnings(b.Repair()))
	ft.Equal(t, "writes", nil, b.Writes())
}

func TestDeletion(t *testing.T) {
	b := newBed(t)
	b.add("a", "resourceApplyMode: Sync, "+resources(configMap("kept", ""), configMap("left", ""), configMap("moved", "")))
	b.Settle()
	b.change("a", resources(configMap("kept", "")))
	b.add("b", resources(configMap("moved", "")))
	const each = "{apiVersion: v1beta1, kind: ConfigMap, namespace: TARGET, name: "
	const delivered = "resourcesToDelete: [" + each + "kept}, " + each + "left}, " + each + "moved}], result: "
	b.record("a", delivered+"Success")
	b.expect("", "DeliveryPending")
	b.record("a", delivered+"Failure")
	b.expect("ConfigMap left", "DeliveryFailed")
	b.Repair()
	ft.Equal(t, "writes without --prune", nil, b.Writes())

	b.Options.Prune = true
	b.change("a", "applyBehavior: Apply")
	b.expect("", "DeliveryPending, DeliveryPending")
	b.change("a", "resourceApplyMode: Upsert")
	b.record("a", delivered+"Failure")
	b.expect("", "DeliveryFailed")
	b.remove("a")
	b.add("broken", "enableResourceTemplates: true, "+resources(configMap("'{{ nope }}'", "")))
	ft.Mentions(t, ft.Skips(b.Repair()), "nothing is deleted")
	ft.Equal(t, "writes while a set is broken", nil, b.Writes())
	b.remove("broken")
	b.add("unreadable", mapping("", "copy"))
	b.ToManagement.Intercept(testenv.Refuse(403).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/secrets/source") }))
	ft.Mentions(t, ft.Errors(b.Repair()), "Secret "+b.target+"/copy")
	ft.Equal(t, "writes while a source cannot be read", nil, b.Writes())
	b.remove("unreadable")
	b.Repair()
	ft.Equal(t, "writes", []string{"DELETE configmaps/kept", "DELETE configmaps/left"}, ft.Sorted(b.Writes()))
}

func TestNoSecretIsQuoted(t *testing.T) {
	b := newBed(t)
	b.addSource(b.Namespace)
	secret := func(name, value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + ", namespace: TARGET}, stringData: {password: '" + value + "'}}"
	}
	b.create(hive, secret("patched", "old-"+password))
	b.add("copy", mapping("", "copy"))
	b.record("copy", "result: Failure, failureMessage: 'cannot apply "+password+"'")
	b.add("inline", resources(secret("inline", password)))
	b.add("template", "enableResourceTemplates: true, "+resources(secret("x", "{{ "+password+" }}")))
	b.add("failing", "enableResourceTemplates: true, "+resources(secret("x", `{{ index "`+password+`" 99 }}`)))
	b.add("patch", patches(patchOf("Secret", "patched", "", "stringData: {password: "+password+"}")))
	b.add("syntax", patches(patchOf("Secret", "x", "merge", "stringData: {password: "+password+": [")))
	b.add("test", patches(patchOf("Secret", "inline", "json", "[{op: test, path: /data/password, value: "+password+"}]")))
	var all strings.Builder
	for _, command := range []string{"diff -o json", "render", "reconcile --yes -o wide", "diff -o diff"} {
		stdout, stderr := b.Run(append(strings.Fields(command), "--from", "syncsets", "-v=10")...)
		ft.Mentions(t, []string{stdout + stderr}, "the set holds a Secret")
		all.WriteString(stdout + stderr)
	}
	ft.ExpectHidden(t, all.String(), password)
	ft.Equal(t, "the patched value", password, ft.Data(b.User.Get(t, b.on("Secret", "patched")), "password"))
}

func TestACopyOfAPatchedValueIsMasked(t *testing.T) {
	b := newBed(t)
	b.create(hive, "{apiVersion: v1, kind: Secret, metadata: {name: patched, namespace: TARGET}, stringData: {a: former}}")
	b.add("patch", resources(configMap("copy", "a: "+password))+", "+patches(patchOf("Secret", "patched", "", "stringData: {a: "+password+"}")))
	stdout, _ := b.Run("diff", "-o", "diff", "--from", "syncsets")
	ft.Mentions(t, []string{stdout}, "a: '***'")
	ft.ExpectHidden(t, stdout, password)
}

func TestTheHubIsFollowed(t *testing.T) {
	b := newBed(t)
	b.addSource(b.Namespace)
	b.add("all-a", "enableResourceTemplates: true, "+mapping("namespace: HUB", "copy")+", "+resources(configMap("a", `region: '{{ fromCDLabel "region" }}'`)))
	b.Watch("syncsets", "selectorsyncsets", "clustersyncs", "secrets")
	await := func(name, path, want string) {
		t.Helper()
		b.Await(want, func() bool { return b.field("ConfigMap", name, path) == want })
	}
	b.edit("ConfigMap", "a", "data: {region: edited}")
	await("a", "data.region", "eu")
	b.Patch(deployment, "demo", "metadata: {labels: {region: us}}")
	await("a", "data.region", "us")
	b.Patch("Secret", "source", "stringData: {password: rotated}")
	b.Await("the new Secret", func() bool { return ft.Data(b.User.Get(t, b.on("Secret", "copy")), "password") == "rotated" })
	b.add("b", resources(configMap("b", "mode: first")))
	await("b", "data.mode", "first")
	b.change("all-a", resources(configMap("a", "region: fixed")))
	b.record("all-a", "result: Success")
	await("a", "data.region", "fixed")
}

func TestTheHubsRequestsDoNotGrowWithTheSets(t *testing.T) {
	b := newBed(t)
	b.addSource(b.Namespace)
	b.addCluster("second")
	var requests []int
	for i := range 6 {
		name := fmt.Sprint("set-", i)
		b.add("all-"+name, resources(configMap(name, ""))+", "+mapping("namespace: HUB", name))
		b.add(name, resources(configMap("own-"+name, "")))
		ft.Equal(t, "drifted objects", 3*(i+1), len(ft.Drift(b.Check())))
		requests = append(requests, len(b.ToManagement.Requests()))
	}
	// A read that was started ahead may be cut off when its pass ends.
	if requests[5] > requests[0]+2 {
		t.Errorf("the requests grow: %v", requests)
	}
}
