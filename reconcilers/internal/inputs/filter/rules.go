package filter

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/config"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// FromConfig reads a rule of a config file, and refuses one that can match
// nothing. checkKind is asked about a kind that is not Kubernetes' own.
func FromConfig(given config.Ignore, checkKind func(Objects) error) (Ignore, error) {
	var errs []error
	check := func(at config.Setting, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: the rule can match nothing: %w", at.Position, err))
		}
	}
	rule := Ignore{namespace: given.Namespace.Value, nameGlob: given.Name.Value, label: "the ignore rule at " + given.Position, Reason: given.Reason}
	var err error
	rule.Objects, err = parseKind(cmp.Or(given.Kind.Value, "*"))
	if err == nil && rule.CheckKind(nil) != nil {
		err = checkKind(rule.Objects)
	}
	check(given.Kind, err)
	check(given.Name, checkName(rule.nameGlob))
	check(given.Namespace, rule.checkNamespace())
	for _, text := range given.Paths {
		pattern, err := fieldpath.Parse(text.Value)
		if err == nil {
			err = rule.checkPath(pattern)
		}
		check(text, err)
		rule.paths = append(rule.paths, pattern)
	}
	return rule, errors.Join(errs...)
}

func parseKind(text string) (Objects, error) {
	if strings.Contains(text, "/") {
		return Objects{}, fmt.Errorf("%q is neither KIND nor KIND.GROUP", text)
	}
	if err := checkGlob(text); err != nil {
		return Objects{}, err
	}
	return ParseObjects(text)
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?[") }

func checkGlob(glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("%q is no valid glob", glob)
	}
	return nil
}

// matchesGlob lets the empty glob match any text.
func matchesGlob(glob, text string) bool {
	// Globs are checked when they are read.
	matches, _ := path.Match(glob, text)
	return matches || glob == ""
}

func checkName(glob string) error {
	if strings.ContainsAny(glob, "/%") {
		return fmt.Errorf("no name holds a / or a %%, as %q does; a namespace has a key of its own", glob)
	}
	return checkGlob(glob)
}

func (r Ignore) checkNamespace() error {
	known := r.builtinKinds()
	switch {
	case r.namespace == "":
		return nil
	case len(known) > 0 && !slices.ContainsFunc(known, func(kind plan.Kind) bool { return kind.Namespaced }):
		return fmt.Errorf("a %s has no namespace", known[0].Name)
	case !isGlob(r.namespace) && validation.IsDNS1123Label(r.namespace) != nil:
		return fmt.Errorf("%q is not the name of a namespace", r.namespace)
	default:
		return checkGlob(r.namespace)
	}
}

// checkPath refuses a path that the rule's kind cannot have. The schema of a
// custom kind is known only on a cluster, where Ignores.Check sees to it.
func (r Ignore) checkPath(pattern fieldpath.Pattern) (err error) {
	for _, kind := range r.builtinKinds() {
		if err = kinds.Schema(kind.APIVersion, kind.Name).Reach(pattern.Outline()); err == nil {
			return nil
		}
	}
	return err
}

// builtinKinds returns the common kinds that the rule names. A glob may also mean any other, so it has none.
func (r Ignore) builtinKinds() []plan.Kind {
	if isGlob(r.kind) || isGlob(r.group) {
		return nil
	}
	return slices.DeleteFunc(plan.BuiltinKinds(), func(kind plan.Kind) bool { return !r.Matches(plan.Ref{Kind: kind}) })
}

// CheckSpelling is for a run whose kinds only the clusters know. It refuses a
// kind that is a slip of the finger away from one of Kubernetes' own.
func (f Objects) CheckSpelling() error {
	isMeant := func(kind runtimeschema.GroupKind) bool {
		return (!f.grouped || f.group == kind.Group) && isSlipOf(strings.ToLower(kind.Kind), strings.ToLower(f.kind))
	}
	known := schema.BuiltinKinds()
	if i := slices.IndexFunc(known, isMeant); i >= 0 {
		return fmt.Errorf("%q looks like %s misspelt; if it is a kind of its own, write it as KIND.GROUP", f.kind, known[i].Kind)
	}
	return nil
}

// isSlipOf reports whether two long words differ only in two letters that are next to each other.
func isSlipOf(word, typed string) bool {
	const longWord, slip = 6, 2
	if len(word) < longWord {
		return false
	}
	for word != "" && typed != "" && word[0] == typed[0] {
		word, typed = word[1:], typed[1:]
	}
	for word != "" && typed != "" && word[len(word)-1] == typed[len(typed)-1] {
		word, typed = word[:len(word)-1], typed[:len(typed)-1]
	}
	return len(word) <= slip && len(typed) <= slip
}
