package compare

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var container = kinds.Schema("v1", "Pod").Field("spec").Field("containers").Item()

func parse(t *testing.T, fields string) Body {
	t.Helper()
	var document Body
	if err := yaml.Unmarshal([]byte("body: {"+fields+"}"), &document); err != nil {
		t.Fatal(err)
	}
	return cloneMap(document["body"])
}

func asJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func patterns(t *testing.T, texts ...string) fieldpath.Set {
	t.Helper()
	set, err := fieldpath.NewSet(texts)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestTarget(t *testing.T) {
	const extraEnv = `'f:env': {'k:{"name":"B"}': {.: {}}}`
	owned := func(fields string, managers ...string) *owners.Record {
		var entries []Body
		for _, manager := range managers {
			entries = append(entries, Body{"manager": manager, "fieldsV1": parse(t, fields)})
		}
		return owners.Read(plan.Pod, asJSON(entries))
	}
	const both, one = "env: [{name: A}, {name: B}]", "env: [{name: A}]"
	people := Additions{People: true}
	for name, test := range map[string]struct {
		live, want, target string
		rules              Rules
	}{
		"a person's item goes":       {both, one, one, Rules{Additions: people, Owners: owned(extraEnv, "kubectl-set")}},
		"a controller's item stays":  {both, one, both, Rules{Additions: people, Owners: owned(extraEnv, "operator")}},
		"a shared item stays":        {both, one, both, Rules{Additions: people, Owners: owned(extraEnv, "k9s", "operator")}},
		"nobody's item stays":        {both, one, both, Rules{Additions: Additions{People: true, Everyone: true}}},
		"an unreadable record":       {both, one, both, Rules{Additions: people, Owners: owners.Read(plan.Pod, []byte("{"))}},
		"our former item goes":       {both, one, one, Rules{Ours: "us", Owners: owned(extraEnv, "us")}},
		"any extra goes under Whole": {both, one, one, Rules{Whole: patterns(t, ".env")}},
		"Ignore outranks Whole":      {both, one, both, Rules{Whole: patterns(t, ".env"), Ignore: patterns(t, ".env[name=B]")}},
		"DeferTo outranks Whole":     {both, one, both, Rules{Whole: patterns(t, ".env"), DeferTo: []string{"kkp"}, Owners: owned(extraEnv, "kkp")}},
		"defaults stay under Whole":  {"image: a, imagePullPolicy: Always", "image: a", "image: a, imagePullPolicy: Always", Rules{Whole: patterns(t, ".*")}},
		"a stale default goes":       {"image: a, imagePullPolicy: Always", "image: 'a:1'", "image: 'a:1'", Rules{}},
		"an ignored argument stays":  {"args: [a, b]", "args: [a, c, d]", "args: [a, b, d]", Rules{Ignore: patterns(t, ".args[1]")}},
		"one handler only":           {"livenessProbe: {exec: {}}", "livenessProbe: {grpc: {port: 1}}", "livenessProbe: {grpc: {port: 1}}", Rules{}},

		"a repeat follows its twin":      {"env: [{name: A}, {name: C}, {name: C}]", "env: [{name: A}, {name: A}, {name: C}]", "env: [{name: A}, {name: A}, {name: C}, {name: C}]", Rules{}},
		"an extra keeps its predecessor": {"env: [{name: C}, {name: B}, {name: A}]", "env: [{name: A}, {name: C}]", "env: [{name: A}, {name: C}, {name: B}]", Rules{}},
	} {
		test.rules.Schema, test.rules.Authored = container, true
		got, changed := Target(parse(t, test.live), parse(t, test.want), test.rules)
		if difference := cmp.Diff(parse(t, test.target), got); difference != "" || changed != (test.live != test.target) {
			t.Errorf("%s: changed: %t\n%s", name, changed, difference)
		}
	}
}

func TestDeferringLeavesNoHalfRepair(t *testing.T) {
	const reference = "env: [{name: A, valueFrom: {fieldRef: {fieldPath: a}}}]"
	record := func(persons string) *owners.Record {
		return owners.Read(plan.Pod, asJSON([]Body{
			{"manager": "kkp", "fieldsV1": parse(t, `'f:image': {}, 'f:env': {'k:{"name":"A"}': {.: {}}}`)},
			{"manager": "person", "fieldsV1": parse(t, persons)},
		}))
	}
	for name, test := range map[string]struct{ live, want, target, persons string }{
		"a swapped source":      {"env: [{name: A, value: x}]", reference, reference, `'f:env': {'k:{"name":"A"}': {'f:value': {}}}`},
		"a renamed item":        {"env: [{name: C}]", "env: [{name: B}]", "env: [{name: B}]", `'f:env': {'k:{"name":"C"}': {.: {}}}`},
		"an absence on its own": {"env: [{name: A}]", "env: [{name: A}, {name: B}], workingDir: a", "env: [{name: A}]", ""},
		"a firm part":           {"image: a", "image: b", "image: b", ""},
	} {
		rules := Rules{Schema: container, Whole: patterns(t, ".env"), DeferTo: []string{"kkp"}, Firm: patterns(t, ".image"), Owners: record(test.persons)}
		got, _ := Target(parse(t, test.live), parse(t, test.want), rules)
		if difference := cmp.Diff(parse(t, test.target), got); difference != "" {
			t.Errorf("%s:\n%s", name, difference)
		}
	}
}

func TestTheOwnerOfAMapDidNotWriteItsParts(t *testing.T) {
	path := fieldpath.Path{fieldpath.Field("spec"), fieldpath.Field("list"), fieldpath.Item(0, "a", nil)}
	for persons, want := range map[string]string{
		`'f:spec': {'f:list': {}}`:  "[person]",
		`'f:spec': {'f:other': {}}`: "[]",
		`'f:status': {}`:            "[creator]",
	} {
		record := owners.Read(plan.Pod, asJSON([]Body{
			{"manager": "person", "fieldsV1": parse(t, persons)},
			{"manager": "creator", "fieldsV1": parse(t, `'f:spec': {}`)},
		}))
		var names []string
		for _, writer := range record.Writers(path) {
			names = append(names, writer.Name)
		}
		if got := fmt.Sprint(names); got != want {
			t.Errorf("with %s: got %s, want %s", persons, got, want)
		}
	}
}

func TestWhoIsAPerson(t *testing.T) {
	for manager, want := range map[string]bool{
		"kubectl": true, "kubectl-edit": true, "kubectl.exe": true, "oc": true, "Mozilla": true, "k9s": true, "Portal-UI": true,
		"GoogleCloudConsole": true, "console": false, "argocd-server": true, "argocd-controller": false,
		"PostmanRuntime": true, "k9s.exe": true, "dashboard-operator": false, "oc-mirror": false,
		"ocm-agent": false, "helm": false, "kube-controller-manager": false, "before-first-apply": false, owners.OurPrefix + "-manifests": false,
	} {
		additions := Additions{People: true, Roles: owners.Roles{People: []string{"portal"}}}
		if got := additions.counts(&owners.Manager{Name: manager}, fieldpath.Path{fieldpath.Field("a")}); got != want {
			t.Errorf("%s: got %t, want %t", manager, got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	for _, test := range []struct{ live, desired, want string }{
		{"args: [a, x, b, c]", "args: [a, b, c]", "[{.args[1] x <nil> false}]"},
		{"env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", "[{.env [name=A name=B] [name=B name=A] true}]"},
		{`image: '{"a": 1, "b": 2}'`, `image: '{"a": 1, "b": 3}'`, "[{.image.b 2 3 false}]"},
		{`name: '{"a": 1}'`, `name: '{"a": 2}'`, `[{.name {"a": 1} {"a": 2} false}]`},
		{"resources: {limits: {cpu: 1}}", "resources: {limits: {cpu: 1000m}}", "[]"},
	} {
		if got := fmt.Sprint(Diff(container, patterns(t, ".name"), parse(t, test.live), parse(t, test.desired))); got != test.want {
			t.Errorf("%s to %s: got %s, want %s", test.live, test.desired, got, test.want)
		}
	}
}

// anyContainer draws from few values, so that two draws have much in common.
func anyContainer() *rapid.Generator[Body] {
	word := rapid.SampledFrom([]string{"a", "b", "c"}).AsAny()
	fieldsOf := func(required string, fields map[string]*rapid.Generator[any], order ...string) *rapid.Generator[Body] {
		return rapid.Custom(func(t *rapid.T) Body {
			body := Body{}
			for _, name := range order {
				if name == required || rapid.Bool().Draw(t, "has") {
					body[name] = fields[name].Draw(t, name)
				}
			}
			return body
		})
	}
	type generators = map[string]*rapid.Generator[any]
	variable := fieldsOf("name", generators{"name": word, "value": word}, "name", "value").AsAny()
	source := fieldsOf("", generators{"prefix": word, "secretRef": fieldsOf("name", generators{"name": word}, "name").AsAny()}, "prefix", "secretRef").AsAny()
	return fieldsOf("name", generators{
		"name": word, "image": word,
		"args":    rapid.SliceOfN(word, 1, 4).AsAny(),
		"env":     rapid.SliceOfN(variable, 1, 4).AsAny(),
		"envFrom": rapid.SliceOfN(source, 1, 3).AsAny(),
		"unknown": fieldsOf("a", generators{"a": word, "b": word}, "a", "b").AsAny(),
	}, "name", "image", "args", "env", "envFrom", "unknown")
}

func TestTargetsConverge(t *testing.T) {
	everything := patterns(t, ".*")
	property.Check(t, func(t *rapid.T) {
		live, want := anyContainer().Draw(t, "live"), anyContainer().Draw(t, "want")
		inputs := runtime.DeepCopyJSONValue([]any{live, want})
		for _, whole := range []fieldpath.Set{nil, everything} {
			rules := Rules{Schema: container, Whole: whole}
			target, changed := Target(live, want, rules)
			if again, changesAgain := Target(target, want, rules); changesAgain {
				t.Fatalf("the target %v drifts, towards %v", target, again)
			}
			if differences := Diff(container, nil, live, target); changed != (len(differences) > 0) {
				t.Fatalf("changed: %t, with differences %v", changed, differences)
			}
			patched, err := jsonpatch.MergePatch(asJSON(live), asJSON(MergePatch(live, target)))
			if err != nil || !jsonpatch.Equal(patched, asJSON(target)) {
				t.Fatalf("the patch gives %s, %v; want %v", patched, err, target)
			}
			if whole != nil && !cmp.Equal(target, want) {
				t.Fatalf("under Whole, got %v", target)
			}
		}
		if !cmp.Equal(inputs, []any{live, want}) {
			t.Fatal("an input was changed")
		}
	})
}
