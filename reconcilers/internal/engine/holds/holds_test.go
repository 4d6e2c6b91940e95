package holds_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var recorded = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func body(text string) (fields plan.Body) {
	encoded, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &fields)
	}
	if err != nil {
		panic(err)
	}
	return fields
}

// wrote is an entry of managedFields, some seconds after the record was made. A manager that ends in "!" applies.
func wrote(manager string, second int, fields string) plan.Body {
	name, applies := strings.CutSuffix(manager, "!")
	return plan.Body{
		"manager": name, "operation": map[bool]string{false: "Update", true: "Apply"}[applies],
		"time": recorded.Add(time.Duration(second) * time.Second), "fieldsV1": body(fields),
	}
}

func record() *plan.Object {
	return &plan.Object{Policy: plan.Record, Deployer: plan.Deployer{Manager: "helm"}, Provenance: &plan.Provenance{Name: "helm/shop/web", Recorded: recorded}}
}

func named() *plan.Object {
	object := record()
	object.Provenance.Named = true
	return object
}

func files() *plan.Object { return &plan.Object{Policy: plan.Manifest} }

// write is the repair of an object, which is absent if live is empty.
func write(source *plan.Object, kind plan.Kind, desired, live string, writers ...plan.Body) holds.Write {
	source.Ref = kind.On(plan.User, "shop", "web")
	c := judge.Case{Object: source, Given: body(desired), Manager: "kubectl-usercluster-test", Autoscaler: &judge.Autoscaler{}}
	if live != "" {
		c.Live = plan.NewLive(body(live))
		c.Live.SetGroupVersionKind(plan.NewLive(plan.Body{"apiVersion": kind.APIVersion, "kind": kind.Name}).GroupVersionKind())
		c.Live.SetNamespace("shop")
		c.Live.SetName("web")
		c.Live.ManagedFields, _ = json.Marshal(writers)
	}
	return holds.Write{Decision: judge.Judge{}.Decide(c)}
}

// edited is a ConfigMap whose key a differs from what is desired, and whose key b does not.
func edited(source *plan.Object, metadata string, writers ...plan.Body) holds.Write {
	return write(source, plan.ConfigMap, "data: {a: old, b: same}", "metadata: {"+metadata+"}, data: {a: new, b: same}", writers...)
}

const a, b, both = "f:data: {f:a: {}}", "f:data: {f:b: {}}", "f:data: {f:a: {}, f:b: {}}"

// verdict gives the code and, unless all is held, the changes that are.
func verdict(t *testing.T, w holds.Write, lifted ...report.Reason) string {
	t.Helper()
	if w.Action == "" {
		t.Fatalf("there is no write to hold: %+v", w.Decision)
	}
	v := holds.Check(w, lifted)
	words := []string{string(v.Reason)}
	for _, change := range w.Changes {
		if v.Fields.Covers(change.Path) {
			words = append(words, change.Path.String())
		}
	}
	return strings.Join(words, " ")
}

func with(w holds.Write, change func(*holds.Write)) holds.Write {
	change(&w)
	return w
}

type cases map[string]struct {
	write holds.Write
	want  string
}

func (all cases) run(t *testing.T) {
	for name, c := range all {
		t.Run(name, func(t *testing.T) {
			if got := verdict(t, c.write); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			// Naming the record is the only way past access, so no list of flags tells here.
			if got := verdict(t, c.write, append(holds.Allowable, report.ReasonPaused)...); got != "" && !strings.HasPrefix(got, "access") {
				t.Errorf("with all holds lifted, got %q", got)
			}
		})
	}
}

func TestOtherDeployer(t *testing.T) {
	helm, person := wrote("helm", 0, b), wrote("kubectl-edit", 9, a)
	applied := &plan.Object{Policy: plan.Record, Deployer: plan.Deployer{Manager: "kubectl-client-side-apply"}, Provenance: &plan.Provenance{}}
	kubectl := wrote("kubectl-client-side-apply", 5, b+", f:metadata: {f:annotations: {f:kubectl.kubernetes.io/last-applied-configuration: {}}}")
	missing := func(source *plan.Object, neighbour holds.Write) holds.Write {
		return with(write(source, plan.ConfigMap, "data: {a: b}", ""), func(w *holds.Write) { w.Neighbour = &neighbour.Decision })
	}
	cases{
		"a person's edit":              {edited(record(), "", helm, person), ""},
		"kubectl apply by a person":    {edited(record(), "", helm, wrote("kubectl!", 9, both)), ""},
		"an earlier repair":            {edited(record(), "", helm, wrote("kubectl-usercluster-manifests", 9, a)), ""},
		"adopted by Argo CD":           {edited(record(), "", helm, wrote("argocd-controller!", 5, both)), "other-deployer"},
		"adopted as it was, then edit": {edited(record(), "", helm, wrote("argocd-controller", 5, "f:metadata: {}"), person), "other-deployer"},
		"adopted in the same second":   {edited(record(), "", helm, wrote("kustomize-controller!", 0, both)), "other-deployer"},
		"taken from Argo CD by Helm":   {edited(record(), "", helm, wrote("argocd-controller!", -5, b), person), ""},
		"Flux drives the release":      {edited(record(), "", wrote("helm-controller!", 5, b), person), ""},
		"Terraform adds an annotation": {edited(record(), "", helm, wrote("Terraform!", 5, "f:metadata: {f:annotations: {f:x: {}}}"), person), ""},
		"Terraform after kubectl":      {edited(applied, "", kubectl, wrote("Terraform!", 6, both)), "other-deployer"},
		"kubectl after Terraform":      {edited(applied, "", kubectl, wrote("Terraform!", 4, b), person), ""},
		"a cloud's add-on manager":     {edited(applied, "", kubectl, wrote("eks!", 6, both)), "other-deployer"},
		"pruned by the successor":      {missing(record(), edited(record(), "", helm, wrote("argocd-controller!", 5, both))), "other-deployer"},
		"deleted from a release":       {missing(record(), edited(record(), "", helm, person)), ""},

		"files, under Flux":           {edited(files(), "", wrote("kustomize-controller!", 0, b), person), "other-deployer"},
		"files, missing under Argo":   {missing(files(), edited(files(), "", wrote("argocd-controller", 0, both))), "other-deployer"},
		"files, under Helm":           {edited(files(), "", helm, person), ""},
		"files, with a copied label":  {edited(files(), "labels: {kustomize.toolkit.fluxcd.io/name: apps}", helm, person), ""},
		"a built-in reconciler's own": {edited(&plan.Object{}, "", wrote("kustomize-controller!", 0, both)), ""},
	}.run(t)
}

func TestPaused(t *testing.T) {
	const disabled = "annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}"
	person := wrote("kubectl-edit", 9, a)
	cases{
		"Flux is told to stay away":  {edited(files(), disabled, wrote("kustomize-controller!", 0, b), person), "paused"},
		"the mark on Helm's object":  {edited(files(), disabled, wrote("helm", 0, b), person), ""},
		"its driver has been paused": {with(edited(files(), "", wrote("fleetagent", 0, b), person), func(w *holds.Write) { w.Pause = "it is paused" }), "paused"},
	}.run(t)
}

func TestControllerWrite(t *testing.T) {
	helm := wrote("helm", 0, b)
	zero := func(source *plan.Object, spec string, writers ...plan.Body) holds.Write {
		return write(source, plan.Deployment, "spec: {"+spec+"}", "spec: {replicas: 0}", writers...)
	}
	cases{
		"a controller's value":      {edited(record(), "", helm, wrote("rotator", 5, a)), "controller-write .data.a"},
		"by server-side apply":      {edited(record(), "", helm, wrote("rotator!", 5, a)), "controller-write .data.a"},
		"from before the record":    {edited(record(), "", helm, wrote("rotator", -5, a)), "controller-write .data.a"},
		"naming does not lift it":   {edited(named(), "", helm, wrote("rotator", 5, a)), "controller-write .data.a"},
		"a person's, over it":       {edited(record(), "", helm, wrote("rotator", 5, b), wrote("k9s", 6, a)), ""},
		"files have the last word":  {edited(files(), "", helm, wrote("rotator", 5, a)), ""},
		"beside a person's edit":    {write(record(), plan.ConfigMap, "data: {a: old, b: old}", "data: {a: new, b: new}", wrote("rotator", 5, a), wrote("k9s", 6, b)), "controller-write .data.a"},
		"zero, by nobody":           {zero(record(), "replicas: 2"), "controller-write .spec.replicas"},
		"zero, by a person":         {zero(record(), "replicas: 2", wrote("k9s", 5, "f:spec: {f:replicas: {}}")), ""},
		"zero, where files say two": {zero(files(), "replicas: 2"), ""},
		"zero, where they say none": {zero(files(), ""), "controller-write .spec.replicas"},
	}.run(t)
}

func TestAccess(t *testing.T) {
	role := func(verbs string) string {
		return "rules: [{apiGroups: [''], resources: [pods], verbs: [" + verbs + "]}]"
	}
	pod := func(spec, container string) string {
		return "spec: {template: {spec: {" + spec + " containers: [{name: app, " + container + "}]}}}"
	}
	unmarked := func(w *holds.Write) { w.UnmarkedAccount = holds.NewAccounts(w.Decision)[0] }
	level := func(name string) string {
		return "metadata: {labels: {pod-security.kubernetes.io/enforce: " + name + "}}"
	}
	const inPod = "access .spec.template.spec"
	cases{
		"a wider role":        {write(record(), plan.Role, role("'*'"), role("get")), "access .rules[0].verbs[0]"},
		"a narrower role":     {write(record(), plan.Role, role("get"), role("'*'")), ""},
		"a named record":      {write(named(), plan.Role, role("'*'"), role("get")), ""},
		"files":               {write(files(), plan.Role, role("'*'"), role("get")), ""},
		"another subject":     {write(record(), plan.RoleBinding, "subjects: [{kind: User, name: eve}]", "subjects: [{kind: User, name: bob}]"), "access .subjects[0].name"},
		"a missing binding":   {write(record(), plan.RoleBinding, "subjects: []", ""), "access"},
		"a role's label":      {write(record(), plan.ClusterRole, "metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}", "rules: []"), `access .metadata.labels["rbac.authorization.k8s.io/aggregate-to-view"]`},
		"a privilege":         {write(record(), plan.Deployment, pod("hostPID: true,", "image: a"), pod("", "image: b")), inPod + ".hostPID"},
		"a capability":        {write(record(), plan.Deployment, pod("", "securityContext: {capabilities: {add: [SYS_ADMIN]}}"), pod("", "securityContext: {capabilities: {add: [CHOWN]}}")), inPod + ".containers[name=app].securityContext.capabilities.add[0]"},
		"already privileged":  {write(record(), plan.Deployment, pod("hostPID: true,", "image: a"), pod("hostPID: true,", "image: b")), ""},
		"another's account":   {with(write(record(), plan.Deployment, pod("serviceAccountName: admin,", "image: a"), pod("", "image: b")), unmarked), inPod + ".serviceAccountName"},
		"created under one":   {with(write(record(), plan.Deployment, pod("serviceAccount: admin,", ""), ""), unmarked), "access"},
		"in another spelling": {write(record(), plan.Deployment, pod("", "securityContext: {capabilities: {add: [cap_sys_admin]}}"), ""), "access"},
		"a Kustomization":     {write(record(), plan.Kind{APIVersion: "kustomize.toolkit.fluxcd.io/v1", Name: "Kustomization"}, "spec: {path: .}", ""), "access"},
		"a looser namespace":  {write(record(), plan.Namespace, level("baseline"), level("restricted")), `access .metadata.labels["pod-security.kubernetes.io/enforce"]`},
		"a stricter one":      {write(record(), plan.Namespace, level("baseline"), level("privileged")), ""},
		"a harmless workload": {write(record(), plan.Deployment, pod("serviceAccountName: default,", ""), ""), ""},
	}.run(t)
}

func TestRevisionNeedsProofToChangeWhatHasRights(t *testing.T) {
	const marks = "f:metadata: {f:annotations: {f:meta.helm.sh/release-name: {}}}"
	const image = `f:spec: {f:containers: {'k:{"name":"app"}': {f:image: {}}}}`
	changed := func(source *plan.Object, release, spec string, writers ...plan.Body) holds.Write {
		pod := "metadata: {annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: %s}}, spec: {%s containers: [{name: app, image: %s}]}"
		return write(source, plan.Pod, fmt.Sprintf(pod, release, spec, "a"), fmt.Sprintf(pod, release, spec, "b"), writers...)
	}
	byHand := record()
	byHand.Provenance.StoredByHand = true
	before, since := wrote("helm", -5, marks+", "+image), wrote("helm", 0, marks+", "+image)
	const held, privileged = "access .spec.containers[name=app].image", "hostPID: true,"
	cases{
		"Helm last wrote before it":    {changed(record(), "shop", privileged, before), held},
		"Helm has written since":       {changed(record(), "shop", privileged, since), ""},
		"a controller has, not Helm":   {changed(record(), "shop", privileged, before, wrote("busy", 9, "f:metadata: {}")), held},
		"a person stored the record":   {changed(byHand, "shop", privileged, since), held},
		"the record is named":          {changed(named(), "shop", privileged, before), ""},
		"it undoes a person's edit":    {changed(record(), "shop", privileged, wrote("helm", -5, marks), wrote("k9s", 9, image)), ""},
		"the object has no rights":     {changed(record(), "shop", "", before), ""},
		"it lies in another namespace": {changed(record(), "tenant", "", before), held},
	}.run(t)
}

func TestIrreversible(t *testing.T) {
	full := errors.New("the disk is full")
	unkept := func(w *holds.Write) { w.SecretsLost, w.JournalErr = w.Changes, full }
	unrescued := func(w *holds.Write) { w.Action, w.RescueErr = report.ActionRecreate, full }
	filled := write(files(), plan.Secret, "data: {a: YQ==, b: ''}", "data: {a: eA==, b: eA==}", wrote("k9s", 5, both))
	filled.Decision = judge.Judge{Recreate: true}.Recreation(filled.Decision, "type")
	cases{
		"a record's Job":             {write(record(), plan.Job, "spec: {}", ""), "irreversible"},
		"a Pod that runs once":       {write(record(), plan.Pod, "spec: {restartPolicy: Never}", ""), "irreversible"},
		"a Pod that keeps running":   {write(record(), plan.Pod, "spec: {}", ""), ""},
		"a restore from a backup":    {write(record(), plan.Kind{APIVersion: "velero.io/v1", Name: "Restore"}, "spec: {}", ""), "irreversible"},
		"a Job of the files":         {write(files(), plan.Job, "spec: {}", ""), ""},
		"a person's secret":          {with(edited(files(), "", wrote("k9s", 5, a)), unkept), "irreversible .data.a"},
		"a secret that we wrote":     {with(edited(files(), "", wrote("kubectl-usercluster-manifests", 5, a)), unkept), ""},
		"a value that is only live":  {with(filled, unrescued), "irreversible"},
		"with a rescue file":         {filled, ""},
		"all values are in the file": {with(edited(files(), "", wrote("k9s", 5, a)), unrescued), ""},
	}.run(t)
}

func TestWhatAHookWroteIsNoDrift(t *testing.T) {
	for _, c := range []struct {
		manager        string
		second, length int
		want           bool
	}{
		{"certgen", 10, 5, true}, {"kubectl-patch", 12, 5, true}, {"certgen", 15, 5, true},
		{"kubectl-patch", 15, 5, false}, {"certgen", 9, 5, false}, {"certgen", 16, 5, false},
		{"kubectl-patch", 3000, 86400, true}, {"kubectl-patch", 4000, 86400, false},
	} {
		source, start := record(), recorded.Add(10500*time.Millisecond)
		source.Provenance.Hooks = []plan.Period{{Start: start, End: start.Add(time.Duration(c.length) * time.Second)}}
		if got := holds.WrittenByHooks(edited(source, "", wrote("helm", 0, b), wrote(c.manager, c.second, a)).Decision); (got != nil) != c.want {
			t.Errorf("%+v: excused is %s", c, fmt.Sprint(got != nil))
		}
	}
}
