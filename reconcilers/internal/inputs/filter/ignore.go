package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// An Ignore rule leaves some objects, or fields of them, to somebody else.
type Ignore struct {
	Objects
	// Reason is why, if the user has said.
	Reason string
	// namespace and nameGlob are globs, which only a config file can give. Empty, they match all.
	namespace, nameGlob string
	// paths is empty if the rule is for whole objects.
	paths []fieldpath.Pattern
	label string
}

// ParseIgnore reads KIND[/NAME]:PATH.
func ParseIgnore(text string) (Ignore, error) {
	// Names of RBAC objects hold colons, so a path that starts with a dot tells where it begins.
	cut := strings.Index(text, ":.")
	if cut < 0 {
		head, _, _ := strings.Cut(text, "[")
		cut = strings.LastIndex(head, ":")
	}
	if cut < 0 {
		return Ignore{}, fmt.Errorf("%q is not KIND[/NAME]:PATH, such as Deployment/web:.spec.replicas", text)
	}
	objects, err := ParseObjects(text[:cut])
	if err != nil {
		return Ignore{}, err
	}
	path, err := fieldpath.Parse(text[cut+1:])
	return Ignore{Objects: objects, paths: []fieldpath.Pattern{path}, label: "--ignore " + text}, err
}

// String says where the user gave the rule.
func (r Ignore) String() string { return r.label }

// AppliesTo reports whether the rule names an object.
func (r Ignore) AppliesTo(object *plan.Object) bool {
	return object.Policy.AllowsIgnoring() && r.Matches(object.Ref) && matchesGlob(r.namespace, object.Namespace) && matchesGlob(r.nameGlob, object.Name)
}

// IsWhole reports whether the rule is for whole objects, and not for some of their fields.
func (r Ignore) IsWhole() bool { return len(r.paths) == 0 }

// Ignores are all the rules of a run.
type Ignores []Ignore

// Paths covers the fields of an object that are left to somebody else.
func (rules Ignores) Paths(object *plan.Object) fieldpath.Set {
	var paths fieldpath.Set
	for _, rule := range rules {
		if !rule.AppliesTo(object) {
			continue
		}
		for _, path := range rule.paths {
			paths = append(paths, path)
			for alias, stored := range kinds.Of(object.Kind).Aliases {
				paths = append(paths, path.Renamed(alias, stored))
			}
		}
	}
	return paths
}

// Whole returns the first rule that leaves all of an object to somebody else; nil if none does.
func (rules Ignores) Whole(object *plan.Object) *Ignore {
	for i, rule := range rules {
		if rule.IsWhole() && rule.AppliesTo(object) {
			return &rules[i]
		}
	}
	return nil
}

// CoversKind reports whether a rule leaves every object of a kind to somebody else.
func (rules Ignores) CoversKind(kind plan.Kind) bool {
	return slices.ContainsFunc(rules, func(rule Ignore) bool {
		isNarrower := len(rule.paths) > 0 || rule.namespace != "" || rule.nameGlob != ""
		return !isNarrower && rule.Matches(plan.Ref{Kind: kind})
	})
}

// Check refuses a rule whose path the object's kind cannot have. It is better
// to fail the object than to overwrite a field that the rule was meant to protect.
func (rules Ignores) Check(object *plan.Object, node *schema.Node, live plan.Body) error {
	for _, rule := range rules {
		if isGlob(rule.kind) || !rule.AppliesTo(object) {
			continue
		}
		for _, path := range rule.paths {
			// A server that is newer than our types may have a field that they lack.
			if _, exists := path.Find(live); exists {
				continue
			}
			if err := node.Reach(path.Outline()); err != nil {
				return fmt.Errorf("%s can match nothing: %w", rule, err)
			}
		}
	}
	return nil
}
