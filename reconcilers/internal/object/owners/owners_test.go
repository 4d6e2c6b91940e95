package owners

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const ours = OurPrefix + "-manifests"

// entries spells managedFields of a ConfigMap, a second apart, from lines such as "helm Apply a b".
// A word is a key of its data, "." the map itself, and "@KEY" an annotation.
func entries(lines ...string) []byte {
	var all []Manager
	for i, line := range lines {
		words, fields := strings.Fields(line), plan.Body{}
		for _, word := range words[2:] {
			switch key, isAnnotation := strings.CutPrefix(word, "@"); {
			case isAnnotation:
				unite(fields, plan.Body{"f:metadata": plan.Body{"f:annotations": plan.Body{"f:" + key: plan.Body{}}}})
			case key == ".":
				unite(fields, plan.Body{"f:data": plan.Body{".": plan.Body{}}})
			default:
				unite(fields, plan.Body{"f:data": plan.Body{"f:" + key: plan.Body{}}})
			}
		}
		manager := Manager{Name: words[0], Operation: "Update", APIVersion: "v1", Time: time.Unix(int64(i), 0), Fields: fields}
		if words[1] == "Apply" {
			manager.Operation = "Apply"
		}
		all = append(all, manager)
	}
	text, _ := json.Marshal(all)
	return text
}

// linesOf undoes entries, but for the annotations.
func linesOf(managers []*Manager) (lines []string) {
	for _, manager := range managers {
		var keys []string
		for element := range plan.MapAt(manager.Fields, "f:data") {
			keys = append(keys, strings.TrimPrefix(element, "f:"))
		}
		slices.Sort(keys)
		lines = append(lines, fmt.Sprint(manager.Name, " ", manager.Operation, " ", strings.Join(keys, " ")))
	}
	return lines
}

func nameOf(manager *Manager) string {
	if manager == nil {
		return ""
	}
	return manager.Name
}

var desired = plan.Body{"data": plan.Body{"a": "1", "b": "2", "c": "3"}}

func TestRoles(t *testing.T) {
	roles := Roles{People: []string{"portal"}, Deployers: []string{"pipeline"}, Controllers: []string{"curl"}}
	for entry, want := range map[string]Role{
		"kubectl-edit Update": Person, "kubectl Update": Person, "K9s.exe Update": Person, "Mozilla Update": Person,
		"GoogleCloudConsole Update": Person, "portal-v2 Update": Person,
		"kubectl Apply": Deployer, "kubectl-client-side-apply Update": Deployer, "Helm Apply": Deployer,
		"terraform-provider-helm_v3 Update": Deployer, "pipeline Update": Deployer, ours + " Update": Deployer,
		"kube-apiserver Update": Server,
		"console Update":        Controller, "dashboard-operator Update": Controller, "curl Update": Controller, "cert-manager Apply": Controller,
	} {
		if got := roles.Of(Read(plan.ConfigMap, entries(entry)).All()[0]); got != want {
			t.Errorf("%s has the role %d, want %d", entry, got, want)
		}
	}
}

func TestLastWriter(t *testing.T) {
	record := Read(plan.ConfigMap, entries("helm Apply a b", "operator Apply b", "kubectl-edit Update c"))
	for key, want := range map[string]string{"a": "helm", "b": "operator", "c": "kubectl-edit", "removed": ""} {
		if got := nameOf(record.LastWriter(fieldpath.Fields("data", key))); got != want {
			t.Errorf("%s was last written by %q, want %q", key, got, want)
		}
	}
}

func TestWhoDeployed(t *testing.T) {
	for name, c := range map[string]struct {
		entries []string
		want    string
	}{
		"who holds Helm's marks":        {[]string{"installer Update @meta.helm.sh/release-name", "operator Apply a b c"}, "installer"},
		"a person's copy of the marks":  {[]string{"kubectl-edit Update @meta.helm.sh/release-name", "pipeline Apply a"}, "pipeline"},
		"we created it":                 {[]string{ours + " Apply a", "operator Apply b c"}, ours},
		"who holds the most":            {[]string{"pipeline Apply a b", "operator Apply c"}, "pipeline"},
		"a script that created it":      {[]string{"script Update . a b", "operator Update c"}, "script"},
		"a controller that has edited":  {[]string{"operator Update a b c"}, ""},
		"a person who has overwritten":  {[]string{"kubectl-edit Update a b c"}, ""},
		"a guest's repair, interrupted": {[]string{"pipeline Apply a", ours + " Update b c"}, "pipeline"},
	} {
		if got := nameOf(Read(plan.ConfigMap, entries(c.entries...)).Deployer(Roles{}, desired)); got != c.want {
			t.Errorf("%s: deployed by %q, want %q", name, got, c.want)
		}
	}
}

func TestLastAppliedIsTheDeployers(t *testing.T) {
	const annotation = " @" + kinds.LastApplied
	for name, c := range map[string]struct {
		metadata string
		entries  []string
		want     bool
	}{
		"kubectl's":              {`"name":"app"`, []string{"kubectl-client-side-apply Update . a b" + annotation}, true},
		"a pipeline's":           {`"name":"app"`, []string{"pipeline Update . a b" + annotation}, true},
		"a person's, under Helm": {`"name":"app"`, []string{"helm Apply a b", "kubectl-client-side-apply Update c" + annotation}, false},
		"an export":              {`"name":"app","uid":"1"`, []string{"kubectl-client-side-apply Update . a b" + annotation}, false},
		"of another object":      {`"name":"db"`, []string{"kubectl-client-side-apply Update . a b" + annotation}, false},
	} {
		live := plan.NewLive(plan.Body{"metadata": plan.Body{"name": "app", "annotations": plan.Body{
			kinds.LastApplied: `{"apiVersion":"v1","kind":"ConfigMap","metadata":{` + c.metadata + `}}`,
		}}})
		if got := Read(plan.ConfigMap, entries(c.entries...)).LastApplied(live, Roles{}, desired) != nil; got != c.want {
			t.Errorf("%s: believed is %t", name, got)
		}
	}
}

func TestHandBack(t *testing.T) {
	helm3, helm4 := plan.Deployer{Manager: "helm"}, plan.Deployer{Manager: "helm", Applies: true}
	for name, c := range map[string]struct {
		HandBack
		before, after []string
	}{
		"to an apply": {
			HandBack{Guest: true, Deployer: helm4}, []string{"helm Apply a", ours + " Update b"}, []string{"helm Apply a b"},
		},
		"to a deployer without an entry": {
			HandBack{Guest: true, Deployer: helm3}, []string{ours + " Update a"}, []string{"helm Update a"},
		},
		"a person keeps what is not desired": {
			HandBack{Guest: true, Deployer: helm4}, []string{"helm Apply a b", "kubectl-edit Update b x"}, []string{"helm Apply a b", "kubectl-edit Update x"},
		},
		"a controller keeps all": {
			HandBack{Guest: true, Deployer: helm4}, []string{"operator Update b", ours + " Update a"}, []string{"operator Update b", "helm Apply a"},
		},
		"an ignored field stays with its writer": {
			HandBack{Guest: true, Deployer: helm4, Spared: fieldpath.Set{fieldpath.FieldPattern("data", "b")}},
			[]string{"helm Apply a", "kubectl-edit Update b"}, []string{"helm Apply a", "kubectl-edit Update b"},
		},
		"no guest": {HandBack{}, []string{ours + " Update a"}, []string{ours + " Update a"}},
		"after an undo": {
			HandBack{Former: entries("helm Apply a", "kubectl-edit Update b")},
			[]string{"helm Apply a", ours + " Update b c"}, []string{"helm Apply a", "kubectl-edit Update b"},
		},
	} {
		live := &plan.Live{ManagedFields: entries(c.before...)}
		if err := yaml.Unmarshal([]byte("{apiVersion: v1, data: {a: '1', b: '2', c: '3', x: '4'}}"), &live.Object); err != nil {
			t.Fatal(err)
		}
		c.Ours, c.Want = ours, desired
		got, changed := c.Rewrite(live)
		if !slices.Equal(linesOf(got), c.after) || changed == slices.Equal(c.before, c.after) {
			t.Errorf("%s: got %q, changed %t; want %q", name, linesOf(got), changed, c.after)
		}
	}
}
