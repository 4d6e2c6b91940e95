package crit_test

import (
	"encoding/base64"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

type recording struct {
	CritConfig, Outcome string
	Warnings            []string
	// Config and Status are objects, or the word "unchanged".
	Config, Status, CloudConfig   any
	CreatedSecrets, TargetSecrets []map[string]any
}

// A replay is one recorded case on real servers.
type replay struct {
	*bed

	now time.Time
	// before holds the CritConfigs as they were loaded.
	before map[string]*unstructured.Unstructured
}

func TestRecordedCases(t *testing.T) {
	ft.Cases(t, "crit", func(t *testing.T, dir string) {
		var expected struct {
			ClusterAPI string
			Configs    []recording
		}
		ft.Must(t, yaml.Unmarshal([]byte(testenv.ReadFile(t, filepath.Join(dir, "expected.yaml"))), &expected))
		r := &replay{bed: emptyBed(t, expected.ClusterAPI), now: time.Now(), before: map[string]*unstructured.Unstructured{}}
		r.Options.Now = func() time.Time { return r.now }
		r.load(testenv.Objects(t, testenv.ReadFile(t, filepath.Join(dir, "input.yaml"))))
		old := secrets(t, r.Management, r.Namespace)

		r.Check()
		repaired := r.Repair()
		ft.Equal(t, "the drift of a second check", nil, ft.Drift(r.Check()))
		r.Repair()
		ft.Equal(t, "the writes of a second repair", nil, r.Writes())

		created, tokens := secrets(t, r.Management, r.Namespace), secrets(t, r.User, metav1.NamespaceSystem)
		for name, secret := range old {
			ft.Equal(t, "the stored Secret "+name, secret, created[name])
			delete(created, name)
		}
		for _, want := range expected.Configs {
			_, name, _ := strings.Cut(want.CritConfig, "/")
			r.expectReport(name, want, repaired)
			r.expectConfig(name, want)
			r.expectSecrets(name, want.CreatedSecrets, created)
			r.expectSecrets(name, want.TargetSecrets, tokens)
		}
		ft.Equal(t, "other new Secrets", nil, slices.Concat(slices.Collect(maps.Keys(created)), slices.Collect(maps.Keys(tokens))))
	})
}

func (r *replay) load(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		if object.GetKind() == "Secret" && strings.HasSuffix(object.GetName(), "-kubeconfig") {
			object.Object["data"] = map[string]any{"value": base64.StdEncoding.EncodeToString(r.ToUser.Kubeconfig())}
		}
		r.LoadObjects(object)
		if object.GetKind() == critConfig {
			r.Namespace, r.before[object.GetName()] = object.GetNamespace(), object
		}
	}
}

func (r *replay) expectReport(name string, want recording, repaired *report.Report) {
	about := regexp.MustCompile("^CritConfig " + regexp.QuoteMeta(want.CritConfig) + "[: ]").MatchString
	var warnings []string
	for _, cluster := range repaired.Clusters {
		for _, warning := range cluster.Warnings {
			if about(warning.Message) {
				warnings = append(warnings, warning.ID)
			}
		}
	}
	ft.Equal(r.T, name+": warnings", ft.Sorted(want.Warnings), ft.Sorted(warnings))
	ft.Equal(r.T, name+": whether it fails", want.Outcome == "Error", slices.ContainsFunc(ft.Errors(repaired), about))
	// Without an owner, a config need not belong to any cluster.
	if want.Outcome != "WaitingForOwner" && strings.HasPrefix(want.Outcome, "Waiting") && !slices.ContainsFunc(ft.Skips(repaired), about) {
		r.T.Errorf("%s: no reason for waiting among %q", name, ft.Skips(repaired))
	}
}

func (r *replay) expectConfig(name string, want recording) {
	if want.Status == "unchanged" {
		want.Status = ft.Field(r.before[name], "status")
	}
	ft.Equal(r.T, name+": status", want.Status, ft.Field(r.Get(critConfig, name), "status"))
	if want.Config == "unchanged" {
		ft.Equal[any](r.T, name+": config", ft.Field(r.before[name], "spec.config"), r.document(name))
	} else {
		var got any
		ft.Must(r.T, yaml.Unmarshal([]byte(r.document(name)), &got))
		ft.Equal(r.T, name+": config", r.expand(name, want.Config), got)
	}
	if want.CloudConfig != nil {
		value := ft.Data(r.Get("Secret", name), "value")
		ft.Equal(r.T, name+": header", []string{"## template: jinja", "#cloud-config"}, strings.Split(value, "\n")[:2])
		ft.Equal(r.T, name+": cloud-config", r.expand(name, want.CloudConfig), ft.YAML(r.T, value))
	}
}

// expectSecrets removes from stored those that it has compared.
func (r *replay) expectSecrets(name string, wanted []map[string]any, stored map[string]*unstructured.Unstructured) {
	for _, fields := range wanted {
		want := &unstructured.Unstructured{Object: r.expand(name, fields).(map[string]any)}
		r.MapOwners(want)
		got := stored[want.GetName()]
		delete(stored, want.GetName())
		for _, path := range []string{"type", "metadata.labels", "metadata.annotations", "metadata.ownerReferences"} {
			ft.Equal(r.T, want.GetName()+" "+path, ft.Field(want, path), ft.Field(got, path))
		}
		data, plain := want.Object["stringData"].(map[string]any)
		if !plain {
			data = want.Object["data"].(map[string]any)
		}
		gotData, _ := ft.Field(got, "data").(map[string]any)
		ft.Equal(r.T, want.GetName()+" keys", slices.Sorted(maps.Keys(data)), slices.Sorted(maps.Keys(gotData)))
		for key, value := range data {
			if plain {
				ft.Equal[any](r.T, want.GetName()+" "+key, value, ft.Data(got, key))
			}
		}
	}
}

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

// expand fills in the placeholders of an expectation with what is stored.
func (r *replay) expand(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = r.expand(name, field)
		}
	case []any:
		for i, item := range value {
			value[i] = r.expand(name, item)
		}
	case string:
		return placeholder.ReplaceAllStringFunc(value, func(match string) string { return r.resolve(name, match) })
	}
	return value
}

func (r *replay) resolve(name, match string) string {
	id, secret, _ := strings.Cut(strings.Join(r.tokens(), ""), ".")
	switch match {
	case "${tokenID}":
		return id
	case "${tokenSecret}":
		return secret
	case "${now+15m}":
		return r.now.Add(15 * time.Minute).UTC().Format(time.RFC3339)
	case "${config}":
		return base64.StdEncoding.EncodeToString([]byte(r.document(name))) + "\n"
	}
	if secret, key, found := strings.Cut(match[2:len(match)-1], "/"); found {
		return ft.Data(r.Get("Secret", secret), key)
	}
	return match
}
