package footprint

import (
	"maps"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A value is one part of a body, waiting to be traced.
type value struct {
	name    string
	node    *schema.Node
	content any
	// shared is set within a one-piece value to which controllers may add.
	shared bool
}

// trace lists the paths of a body, level by level, up to a limit.
func trace(manager string, kind plan.Kind, body plan.Body, limit int) []digest {
	node := kinds.Schema(kind.APIVersion, kind.Name)
	builtin := node != nil
	var digests []digest
	queue := value{name: manager, node: node, content: withoutIdentity(body)}.parts(builtin)
	for ; len(queue) > 0 && len(digests) < limit; queue = queue[1:] {
		digests = append(digests, digestOf(queue[0].name))
		if len(digests)+len(queue) <= limit {
			queue = append(queue, queue[0].parts(builtin)...)
		}
	}
	return digests
}

// withoutIdentity leaves out the fields that no manifest can drop.
func withoutIdentity(body plan.Body) plan.Body {
	if body == nil {
		return nil
	}
	body, metadata := maps.Clone(body), maps.Clone(plan.MapAt(body, "metadata"))
	delete(body, "apiVersion")
	delete(body, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	body["metadata"] = metadata
	return body
}

// parts lists the values within v that can be dropped one by one.
func (v value) parts(builtin bool) []value {
	var parts []value
	shared := v.shared || v.node.IsShared()
	add := func(step fieldpath.Step, node *schema.Node, content any) {
		spelt, _ := spell(step, builtin)
		parts = append(parts, value{v.name + spelt, node, content, shared})
	}
	switch content := v.content.(type) {
	case plan.Body:
		if v.node.IsAtomic() && !shared {
			return nil
		}
		for _, name := range slices.Sorted(maps.Keys(content)) {
			// A blank may be a placeholder, whose filling was never the manifest's.
			if !kinds.IsBlank(content[name]) {
				add(fieldpath.Field(name), v.node.Field(name), content[name])
			}
		}
	case []any:
		if builtin && !shared && len(v.node.Keys()) == 0 {
			return nil
		}
		for i, item := range content {
			if _, isMap := item.(plan.Body); isMap || builtin {
				add(fieldpath.Item(i, withDefaultKeys(v.node, item), v.node.Keys()), v.node.Item(), item)
			}
		}
	}
	return parts
}

// withDefaultKeys identifies a wanted item as the live one will be, such as a port with its protocol.
func withDefaultKeys(list *schema.Node, item any) any {
	if len(list.Keys()) == 0 {
		return item
	}
	keys := plan.Body{}
	for _, name := range list.Keys() {
		keys[name] = list.KeyOf(item, name)
	}
	return keys
}
