package resourcesets_test

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func (b *bed) testReconcile() {
	b.setSource("cni", configMap("a", "mode: wanted"))
	b.apply(setKind, "set", "", setSpec(reconcile, "cni"))
	ft.Mentions(b.T, ft.Skips(b.expect("", "DeliveryPending")), "until Cluster API has delivered")
	b.record("gone", "cni", true)
	b.expect("", "DeliveryPending")
	b.record("set", "cni", false)
	b.expect("a", "DeliveryFailed")
	b.record("set", "cni", true)
	ft.Equal(b.T, "the source", b.Namespace+"/set", b.expect("a", "").Clusters[0].Objects[0].Source.Name)
	b.Settle()

	b.User.Patch(b.T, "some-operator", b.on("a"), "data: {added: kept}")
	b.expect("", "")
	b.User.Patch(b.T, "kubectl-edit", b.on("a"), "data: {mode: edited, extra: dropped}")
	b.expect("a", "")
	b.Settle()
	ft.Equal(b.T, "data", ft.YAML(b.T, "{mode: wanted, added: kept}"), ft.Field(b.User.Get(b.T, b.on("a")), "data"))

	b.setSource("cni", configMap("b", "mode: wanted"))
	b.expect("", "DeliveryPending")
	b.forbidBindings()
	b.expect("b", "DeliveryUnknown")
	b.Settle()
	ft.Equal(b.T, "an object that has left its source", "wanted", b.mode("a"))
}

func (b *bed) testApplyOnce() {
	b.setSource("cni", configMap("a", "mode: wanted"), configMap("b", "mode: wanted"))
	b.apply(setKind, "set", "", setSpec("", "cni"))
	b.expect("", "DeliveryPending")
	b.User.Create(b.T, "manager", strings.ReplaceAll(configMap("a", "mode: upgraded"), "TARGET", b.target))
	b.record("set", "cni", true)
	ft.Equal(b.T, "objects in sync", 1, b.expect("", "AppliedOnceMissing").Summary.InSync)
	b.Repair()
	ft.Equal(b.T, "writes", nil, b.Writes())

	b.User.Patch(b.T, "kubectl-edit", b.on("a"), "data: {extra: added}")
	b.expect("", "AppliedOnceMissing")
	b.Options.From, b.Options.Objects = []string{"resource-sets", "edits"}, []string{"configmap/a"}
	edited := func(o report.Object) bool { return o.Namespace == b.target && o.State == report.ObjectEdited }
	ft.Equal(b.T, "edited once it is audited", true, slices.ContainsFunc(b.Check().Clusters[0].Objects, edited))
	b.Options.From, b.Options.Objects = []string{"resource-sets"}, nil
	b.User.Patch(b.T, "kubectl-edit", b.on("a"), "data: {extra: null}")

	b.record("set", "cni", false)
	b.expect("b", "DeliveryFailed")
	b.Settle()
	ft.Equal(b.T, "modes", []any{"upgraded", "wanted"}, []any{b.mode("a"), b.mode("b")})

	b.record("set", "cni", true)
	b.setSource("cni", configMap("c", ""))
	ft.Equal(b.T, "objects checked", 0, b.expect("", "SourceChanged").Summary.Objects)
	b.forbidBindings()
	b.expect("", "AppliedOnceMissing DeliveryUnknown")
}

func (b *bed) testOldKinds() {
	b.setSource("cni", "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a, namespace: TARGET}}",
		"{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: a}}")
	b.add("set", once, "cni")
	b.User.Create(b.T, "manager", "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a, namespace: "+b.target+"}}")
	ft.Mentions(b.T, []string{b.expect("", "AppliedOnceMissing").Clusters[0].Warnings[0].Message}, "PodSecurityPolicy")
}

func (b *bed) testHash() {
	b.setSource("cni", "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n")
	b.apply(setKind, "set", "", setSpec(reconcile, "cni"))
	b.apply(bindingKind, "demo", "", `clusterName: demo, bindings: [{clusterResourceSetName: set, resources: [
  {kind: ConfigMap, name: cni, applied: true, hash: "sha256:9a6e43549da2db42c1b9f4c9edd2e62e1f5a82e39b8646556ac9273ac68359a0"}]}]`)
	b.expect("Namespace a", "")
}

func (b *bed) testSelection() {
	b.setSource("cni", configMap("a", ""))
	b.add("set", reconcile, "cni")
	with := func(selector string) string {
		return strings.Replace(setSpec(reconcile, "cni"), "{matchLabels: {cni: calico}}", selector, 1)
	}
	b.Management.Apply(b.T, "author", "{apiVersion: "+b.apiVersion+", kind: ClusterResourceSet, metadata: {name: far, namespace: "+b.target+"}, spec: {"+with("{}")+"}}")
	for selector, warnings := range map[string]string{
		"{}": "SelectorInvalid", "{matchExpressions: [{key: cni, operator: Near}]}": "SelectorInvalid", "{matchLabels: {cni: cilium}}": "",
	} {
		// Applied over a selector that has parts, an empty one would come out as null.
		b.remove(setKind, "set")
		b.apply(setKind, "set", "", with(selector))
		b.expect("", warnings)
	}
	b.apply(setKind, "set", `annotations: {cluster.x-k8s.io/paused: "false"}`, setSpec(reconcile, "cni"))
	ft.Mentions(b.T, ft.Skips(b.expect("", "")), "set is paused")
	b.apply(setKind, "set", "finalizers: [example.com/keep]", setSpec(reconcile, "cni"))
	b.Patch(clusterKind, "demo", "spec: {paused: true}")
	ft.Mentions(b.T, ft.Skips(b.expect("", "")), "spec.paused")
	b.Options.IncludePaused = true
	b.expect("a", "")
	b.remove(setKind, "set")
	ft.Mentions(b.T, ft.Skips(b.expect("", "")), "being deleted")
	b.apply(setKind, "set", "", setSpec(reconcile, "cni"))
}

func (b *bed) testFormats() {
	json := func(name string) string {
		return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `", "namespace": "TARGET-new"}, "data": {"mode": "${X} {{ 1 }}"}}`
	}
	b.setSource("cni", "\n ["+json("a")+","+json("b")+"]", json("c"), "---\n# nothing\n---\n"+configMap("d", "")+"---\n---\n"+configMap("e", ""),
		"{apiVersion: v1, kind: Namespace, metadata: {name: TARGET-new}}", "")
	b.add("set", reconcile, "lost", "cni")
	b.expect("a b c d e Namespace "+b.target+"-new", "SourceMissing SourceRejected")
	b.Settle()
	created := b.User.Get(b.T, testenv.Ref{Kind: "ConfigMap", Namespace: b.target + "-new", Name: "a"})
	ft.Equal(b.T, "data and labels", []any{"${X} {{ 1 }}", nil}, []any{ft.Field(created, "data.mode"), ft.Field(created, "metadata.labels")})
}

func (b *bed) testFaults() {
	b.setSource("sound", configMap("sound", ""))
	sibling := configMap("sibling", "")
	for fault, test := range map[string]struct {
		values []string
		drift  string
	}{
		"has no data":            {nil, "sound"},
		"is not a JSON array":    {[]string{sibling, `[{"apiVersion": "v1", "kind": "ConfigMap"`}, "sound"},
		"key b: line 2":          {[]string{sibling, "apiVersion: v1\nkind: ConfigMap: and more words"}, "sound"},
		"not a Kubernetes":       {[]string{sibling, "a text that is long enough, but no object"}, "sound"},
		"does not unpack a List": {[]string{"{apiVersion: v1, kind: List, items: [" + configMap("item", "") + "]}\n---\n" + sibling}, "sibling sound"},
		"x has no namespace":     {[]string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\n---\n" + sibling}, "sibling sound"},
		"does not serve Gizmo":   {[]string{"{apiVersion: example.com/v1, kind: Gizmo, metadata: {name: x}}", sibling}, "sibling sound"},
	} {
		b.setSource("faulty", test.values...)
		b.Patch("ConfigMap", "faulty", "binaryData: {z: eA==}")
		b.add("set", reconcile, "faulty", "sound")
		r := b.Check()
		ft.Mentions(b.T, ft.Errors(r), fault)
		ft.Equal(b.T, fault+": drift", test.drift, drifted(r))
	}
}

func (b *bed) testOverlaps() {
	b.setSource("first", configMap("a", "mode: first"))
	b.setSource("last", configMap("a", "mode: last"))
	repairsTo := func(want string) {
		b.T.Helper()
		b.Settle()
		ft.Equal(b.T, "the mode", any(want), b.mode("a"))
		b.User.Delete(b.T, b.on("a"))
	}
	b.add("once", once, "first", "last")
	b.record("once", "first", false)
	b.record("once", "last", false)
	repairsTo("first")
	b.add("always", reconcile, "first", "last")
	repairsTo("last")
	b.add("twin", reconcile, "last")
	repairsTo("last")
	b.remove(setKind, "once")

	b.add("rival", reconcile, "first")
	b.expect("", "SetsOverlap")
	b.Options.From = []string{"resource-sets/always"}
	b.expect("", "SetsOverlap")
	b.apply(setKind, "rival", `annotations: {cluster.x-k8s.io/paused: ""}`, setSpec(reconcile, "last"))
	b.expect("", "")
}

func (b *bed) testSecrets() {
	deployment := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: TARGET, annotations: {token: ` + password + `}}, spec: {
  selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: ` + password + `, image: ` + password + `}]}}}}`
	b.setSource("secret-sound", configMap("a", "mode: "+password), deployment, configMap("b", ""))
	b.setSource("secret-broken", "kind: ConfigMap\ndata: {a: "+password+": [")
	b.add("set", reconcile, "secret-sound", "secret-broken")
	b.Load(`{apiVersion: v1, kind: Secret, metadata: {name: secret-opaque}, stringData: {a: "` + strings.TrimSpace(configMap("stolen", "")) + `"}}`)
	b.setSource("plain", configMap("plain", ""))
	b.add("thief", reconcile, "plain", "secret-opaque")
	r := b.Check()
	ft.Equal(b.T, "drift", "a b Deployment app", drifted(r))
	ft.Mentions(b.T, ft.Errors(r)[1:], "is not of the type addons.cluster.x-k8s.io/resource-set")

	b.Repair()
	b.User.Patch(b.T, "kubectl-edit", b.on("a"), "data: {mode: edited-"+password+"}")
	b.User.Patch(b.T, "kubectl-edit", testenv.Ref{Kind: "Deployment", Namespace: b.target, Name: "app"},
		"[{op: replace, path: /spec/template/spec/containers/0/image, value: x}, {op: replace, path: /metadata/annotations/token, value: x}]")
	for _, command := range []string{"diff -o json", "diff -o diff", "render", "reconcile --yes -o wide"} {
		stdout, stderr := b.Run(append(strings.Fields(command), "--from", "resource-sets", "-v=10")...)
		ft.Mentions(b.T, []string{stdout}, "***")
		ft.ExpectHidden(b.T, stdout+stderr, password)
	}
	ft.Equal(b.T, "the repaired value", any(password), b.mode("a"))
}

func (b *bed) testWatch() {
	b.setSource("cni", configMap("a", "mode: first"))
	b.add("set", reconcile, "cni")
	b.Watch("clusterresourcesets", "clusterresourcesetbindings", "configmaps")
	await := func(name, mode string) { b.Await(mode, func() bool { return b.mode(name) == mode }) }
	b.User.Delete(b.T, b.on("a"))
	await("a", "first")
	b.setSource("cni", configMap("a", "mode: second"))
	b.record("set", "cni", true)
	await("a", "second")

	b.setSource("secret", configMap("b", "mode: labelled"))
	b.apply(setKind, "other", "", strings.Replace(setSpec(reconcile, "secret"), "cni: calico", "env: prod", 1))
	b.record("other", "secret", true)
	b.Patch(clusterKind, "demo", "metadata: {labels: {env: prod}}")
	await("b", "labelled")
}
