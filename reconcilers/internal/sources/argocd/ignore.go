package argocd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// An ignoreRule is an entry of ignoreDifferences. Group and Kind are globs.
type ignoreRule struct {
	Group     string   `json:"group"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Pointers  []string `json:"jsonPointers"`
	JQ        []string `json:"jqPathExpressions"`
	Managers  []string `json:"managedFieldsManagers"`
}

func (r ignoreRule) matches(object plan.Ref) bool {
	isKind := glob.Match(r.Group, object.Kind.Group()) && glob.Match(r.Kind, object.Kind.Name)
	return isKind && cmp.Or(r.Namespace, object.Namespace) == object.Namespace && cmp.Or(r.Name, object.Name) == object.Name
}

// ruleFor merges the rules that are about an object.
func ruleFor(object plan.Ref, rules []ignoreRule) (merged ignoreRule) {
	for _, rule := range rules {
		if rule.matches(object) {
			merged.Pointers, merged.JQ = append(merged.Pointers, rule.Pointers...), append(merged.JQ, rule.JQ...)
			merged.Managers = append(merged.Managers, rule.Managers...)
		}
	}
	return merged
}

// paths translates the rule for a live object. manifest is that object itself if the desired state is unknown.
func (r ignoreRule) paths(kind plan.Kind, manifest plan.Body, live *plan.Live) (paths []plan.Path) {
	for _, pointer := range r.Pointers {
		paths = append(paths, objects.PathsOfPointer(pointer, kind, manifest)...)
	}
	for _, expression := range r.JQ {
		translated, _ := pathOfJQ(expression)
		paths = append(paths, translated...)
	}
	if len(r.Managers) > 0 {
		for _, manager := range owners.Read(kind, live.ManagedFields).All() {
			if slices.Contains(r.Managers, manager.Name) {
				for _, path := range manager.PathsIn(live.Object) {
					paths = append(paths, path.String())
				}
			}
		}
	}
	return paths
}

// untranslated returns the first jq expression that is beyond pathOfJQ; empty if there is none.
func (r ignoreRule) untranslated() string {
	for _, expression := range r.JQ {
		if _, ok := pathOfJQ(expression); !ok {
			return expression
		}
	}
	return ""
}

// settings are what argocd-cm says for all Applications of one Argo CD.
type settings struct {
	rules []ignoreRule
	// labelKey is the label by which objects are tracked, if no annotation does that. It is empty if no label counts.
	labelKey string
	// installation tells this Argo CD's marks from those of another.
	installation string
	// refresh is zero if Argo CD looks at Git only when it is told to.
	refresh time.Duration
	// err is set if there may be more rules.
	err error
}

func readSettings(ctx context.Context, view plan.View, namespace string) *settings {
	live, err := view.Get(ctx, plan.ConfigMap, namespace, settingsName)
	s := &settings{labelKey: cmp.Or(live.Text("data", "application.instanceLabelKey"), instanceLabel), refresh: defaultRefresh, err: err}
	if strings.HasPrefix(live.Text("data", "application.resourceTrackingMethod"), "annotation") {
		s.labelKey = ""
	}
	s.installation = live.Text("data", "installationID")
	if refresh, err := time.ParseDuration(live.Text("data", "timeout.reconciliation")); err == nil {
		s.refresh = refresh
	}
	for _, key := range slices.Sorted(maps.Keys(plan.MapAt(live.Field("data")))) {
		if s.addRules(key, live.Text("data", key)) != nil {
			s.err = cmp.Or(s.err, fmt.Errorf("the key %s of the ConfigMap %s/%s does not hold ignore rules in YAML", key, namespace, settingsName))
		}
	}
	return s
}

// addRules reads the two forms that rules have in argocd-cm: a key for each kind, or one key for all.
func (s *settings) addRules(key, text string) error {
	const customizations = "resource.customizations"
	if kind, found := strings.CutPrefix(key, customizations+".ignoreDifferences."); found {
		return s.addRule(strings.Replace(kind, "_", "/", 1), text)
	}
	if key != customizations {
		return nil
	}
	var byKind map[string]struct {
		IgnoreDifferences string `json:"ignoreDifferences"`
	}
	err := yaml.Unmarshal([]byte(text), &byKind)
	for kind, customization := range byKind {
		err = cmp.Or(err, s.addRule(kind, customization.IgnoreDifferences))
	}
	return err
}

// addRule takes a kind as KIND, GROUP/KIND or "all".
func (s *settings) addRule(kind, text string) error {
	var rule ignoreRule
	if err := yaml.Unmarshal([]byte(text), &rule); err != nil {
		return err
	}
	if kind == "all" {
		kind = "*/*"
	}
	slash := strings.Index(kind, "/")
	rule.Group, rule.Kind = kind[:max(slash, 0)], kind[slash+1:]
	s.rules = append(s.rules, rule)
	return nil
}
