package changes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
)

// A side is one cluster of a comparison, with its objects under the names that pair them with the others'.
type side struct {
	*snapshot.Cluster
	// title is the side's unique name, and file is empty for a live cluster.
	title, file string
	Rules
	// filters are those that the cluster was read with.
	filters []filter.Objects

	// partial is set if --object may have left out the objects that others refer to.
	partial bool

	objects map[key]*snapshot.Object
	// renamed maps this side's namespaces to those that they are paired with.
	renamed map[string]string
	// aliases maps a namespace and a generated name to the name under which the object is paired.
	aliases map[[2]string]string
}

// namespaceOf is a Namespace's own name, and for any other object the namespace that it is in.
func namespaceOf(k *key) *string {
	if k.kind == plan.Namespace.Name && k.group == "" {
		return &k.name
	}
	return &k.namespace
}

// knows reports whether the side would have an object of that key if its cluster did. like is the object on another side.
func (s *side) knows(k key, like *snapshot.Object) bool {
	ref := like.Ref()
	ref.Namespace = k.namespace
	isLeftOut := s.leavesOut(ref)
	for from, to := range s.renamed {
		if to == k.namespace {
			ref.Namespace = from
		}
	}
	return s.Knows(ref) && filter.Selects(s.filters, ref) && !isLeftOut && !s.leavesOut(ref)
}

// align indexes the objects of all sides that are within a scope.
func align(sides []*side, scope snapshot.Scope, namespaces map[string]string) error {
	filters, err := filtersOf(scope)
	if err != nil {
		return err
	}
	partial := filters != nil || slices.ContainsFunc(sides, func(s *side) bool { return s.Scope.Objects != nil })
	for _, s := range sides {
		s.partial = partial
		if s.filters, err = filtersOf(s.Scope); err != nil {
			return err
		}
		s.objects, s.renamed, s.aliases = map[key]*snapshot.Object{}, map[string]string{}, map[[2]string]string{}
		for _, o := range s.Objects {
			inScope := len(scope.Namespaces) == 0 || slices.Contains(scope.Namespaces, o.Namespace)
			if inScope && filter.Selects(filters, o.Ref()) && isComparable(o) {
				s.objects[keyOf(o)] = o
			}
		}
	}
	if err := pairNamespaces(sides, namespaces); err != nil {
		return err
	}
	pairGeneratedNames(sides)
	return nil
}

func isComparable(o *snapshot.Object) bool {
	body := func() plan.Body { return plan.MapAt(o.Body.Decode()) }
	if isRelease(o) {
		return body()["status"] != helm.Uninstalled
	}
	return !kinds.IsLocal(o.Ref(), body)
}

// pairNamespaces gives each namespace FROM the name TO. Of a side that has both, the first
// side shows its FROM and the others their TO, so that a cluster can be compared with itself.
func pairNamespaces(sides []*side, namespaces map[string]string) error {
	if len(namespaces) == 0 {
		return nil
	}
	has := make([]map[string]bool, len(sides))
	for i, s := range sides {
		has[i] = map[string]bool{}
		for k := range s.objects {
			has[i][*namespaceOf(&k)] = true
		}
	}
	for from, to := range namespaces {
		if !slices.ContainsFunc(has, func(on map[string]bool) bool { return on[from] }) {
			return fmt.Errorf("--map-namespace %s=%s: no cluster has anything to compare in the namespace %s", from, to, from)
		}
	}
	for i, s := range sides {
		dropped := map[string]bool{}
		for from, to := range namespaces {
			switch keepsItsOwn := i > 0 && has[i][to] && has[0][from]; {
			case keepsItsOwn:
				dropped[from] = true
			case has[i][from]:
				s.renamed[from], dropped[to] = to, true
			}
		}
		objects := make(map[key]*snapshot.Object, len(s.objects))
		for k, o := range s.objects {
			namespace := namespaceOf(&k)
			if to := s.renamed[*namespace]; to != "" || !dropped[*namespace] {
				*namespace = cmp.Or(to, *namespace)
				objects[k] = o
			}
		}
		s.objects = objects
	}
	return nil
}

// pairGeneratedNames pairs the objects whose names differ only in a generated suffix: the newest
// of each side with each other, and so on. A name that all of those sides have is paired as it is.
func pairGeneratedNames(sides []*side) {
	families := map[key]map[*side][]key{}
	for _, s := range sides {
		for k, o := range s.objects {
			family := k
			if family.name = kinds.NameStem(o.Name, o.GenerateName); family.name == "" || isRelease(o) || *namespaceOf(&k) != k.namespace {
				continue
			}
			if families[family] == nil {
				families[family] = map[*side][]key{}
			}
			families[family][s] = append(families[family][s], k)
		}
	}
	for family, members := range families {
		sidesWith := map[key]int{}
		for _, keys := range members {
			for _, k := range keys {
				sidesWith[k]++
			}
		}
		for s, keys := range members {
			s.alias(family, slices.DeleteFunc(keys, func(k key) bool { return sidesWith[k] == len(members) }))
		}
	}
}

func (s *side) alias(family key, keys []key) {
	slices.SortFunc(keys, func(a, b key) int {
		first, second := s.objects[a], s.objects[b]
		return cmp.Or(second.Created.Compare(first.Created), cmp.Compare(first.Body.String(), second.Body.String()), a.compare(b))
	})
	for i, k := range keys {
		paired := family
		if paired.name += "*"; i > 0 {
			paired.name += " (" + strconv.Itoa(i+1) + ")"
		}
		s.objects[paired], s.aliases[[2]string{k.namespace, k.name}] = s.objects[k], paired.name
		delete(s.objects, k)
	}
}

// portable returns an object without what can only hold on its own cluster, and
// with its references to other objects under the names that pair those.
func (s *side) portable(k key, o *snapshot.Object) *form {
	f := formOf(o)
	kinds.DropAllocated(o.Ref().Kind, f.body)
	if isRelease(o) {
		delete(f.body, "revision")
	}
	// A checksum repeats the differences of other objects.
	template := plan.MapAt(f.body, "spec", "template", "metadata")
	maps.DeleteFunc(plan.MapAt(template, "annotations"), isChecksum)
	if len(plan.MapAt(template, "annotations")) == 0 {
		delete(template, "annotations")
	}
	f.body = plan.MapAt(mapLeaves("", f.body, func(field string, leaf any) any {
		if text, ok := leaf.(string); ok {
			return s.respell(k.namespace, field, text)
		}
		return leaf
	}))
	return f
}

var namespaceFields = []string{"namespace", "kubernetes.io/metadata.name", deployers.ReleaseNamespaceKey}

func (s *side) respell(namespace, field, text string) string {
	if alias := s.aliases[[2]string{namespace, text}]; alias != "" {
		return alias
	}
	if stem := kinds.NameStem(text, ""); stem != "" && s.partial && (field == "name" || strings.HasSuffix(field, "Name")) {
		return stem + "*"
	}
	if isUID(field, text) {
		return "<uid>"
	}
	if to := s.renamed[text]; to != "" && slices.Contains(namespaceFields, field) {
		return to
	}
	for from, to := range s.renamed {
		text = strings.ReplaceAll(text, "."+from+".svc", "."+to+".svc")
	}
	return text
}

// isUID knows a UID, or the digest that a snapshot has in its place, by its field and its form.
func isUID(field, text string) bool {
	const uuidLength, digestLength = 36, 64
	hasForm := (len(text) == uuidLength || len(text) == digestLength) && strings.Trim(text, "0123456789abcdef-") == ""
	return hasForm && strings.HasSuffix(strings.ToLower(field), "uid")
}
