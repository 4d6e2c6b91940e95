package writeback

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// An overlay is the kustomization that builds a finding's object.
type overlay struct {
	*finding
	file string
	// settings is the content of that file.
	settings plan.Body
	// built is what it gave before the edit, with the object at index. wanted is what that should become.
	built  []*objects.Object
	index  int
	wanted plan.Body
}

// editOverlay tries ways to patch the object, the least first, and takes the first that
// builds exactly what is wanted. What a patch does is kustomize's to say, and it has quirks.
func editOverlay(d draft, f *finding) error {
	o := &overlay{finding: f, file: f.Row.Source.File}
	_, kustomization, err := d.open(o.file)
	if err != nil {
		return err
	}
	documents, err := document.DecodeAll(kustomization.after)
	if err != nil || len(documents) != 1 {
		return errors.Join(fmt.Errorf("%s is not one document", o.file), err)
	}
	o.settings = plan.MapAt(documents[0].Value)
	if o.built, err = o.build(d); err != nil {
		return err
	}
	o.index = slices.IndexFunc(o.built, func(b *objects.Object) bool {
		return b.Kind == f.Row.Kind && b.APIVersion == f.Row.APIVersion && b.Name == f.Row.Name && cmp.Or(b.Namespace, f.Row.Namespace) == cmp.Or(f.Row.Namespace, b.Namespace)
	})
	if o.index < 0 {
		return errors.New(o.file + " no longer builds it")
	}
	o.wanted = f.adopt(o.built[o.index].Body)

	if err := d.edit(o.file, true, func(document.Document) any { return o.withTransformers() }); err != nil {
		return err
	}
	current, err := o.try(d)
	if current == nil || err == nil {
		return err
	}
	for _, place := range o.places(d) {
		for _, lists := range []listStyle{changedItems, allItems, wholeList} {
			attempt := d.clone()
			p := patcher{kinds.Schema(f.Row.APIVersion, f.Row.Kind), lists}
			if err = place(attempt, func(patch plan.Body) plan.Body { return plan.MapAt(p.extend(patch, current, o.wanted)) }); err == nil {
				_, err = o.try(attempt)
			}
			if err == nil {
				maps.Copy(d.files, attempt.files)
				return nil
			}
		}
	}
	if own := o.built[o.index]; own.Is(plan.ConfigMap) && hashSuffix().MatchString(own.Name) {
		return errors.New("a configMapGenerator derives its name from its content, so an edit would make another object; change the generator's input")
	}
	return err
}

var hashSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`) })

func (o *overlay) build(d draft) ([]*objects.Object, error) {
	return d.catalog.WithFiles(d.contents()).Objects(manifests.Input{Kustomizations: []string{filepath.Dir(o.file)}})
}

// try builds a draft. It returns the object unless the build fails or changes another, and an error unless that is as wanted.
func (o *overlay) try(d draft) (plan.Body, error) {
	built, err := o.build(d)
	if err != nil {
		return nil, err
	}
	own := o.built[o.index]
	if other := firstDifference(o.built, built, func(b *objects.Object) bool { return b == own }); other != nil {
		return nil, fmt.Errorf("an edit of %s would also change %s %s", o.file, other.Kind, other.Name)
	}
	body, node := built[o.index].Body, o.Decision.Rules.Schema
	if differences := compare.Diff(node, nil, body, o.wanted); len(differences) > 0 {
		path := o.Mask(body, o.wanted).Path(differences[0].Path)
		return body, fmt.Errorf("no patch in %s sets %s; something that runs after patches decides it, such as labels or replacements", o.file, path)
	}
	return body, nil
}

// names are those by which the kustomization can know the object: before and after its own prefix and suffix.
func (o *overlay) names() []string {
	bare := strings.TrimSuffix(strings.TrimPrefix(o.Row.Name, objects.Text(o.settings, "namePrefix")), objects.Text(o.settings, "nameSuffix"))
	return []string{bare, o.Row.Name}
}

// withTransformers edits the entries under replicas and images that set a kept field. They outrank any patch.
func (o *overlay) withTransformers() plan.Body {
	o.settings = maps.Clone(o.settings)
	editEntries := func(key string, edit func(entry plan.Body)) {
		if entries, ok := compare.WithoutNulls(o.settings[key]).([]any); ok {
			for _, entry := range entries {
				edit(plan.MapAt(entry))
			}
			o.settings[key] = entries
		}
	}
	for _, change := range compare.Diff(o.Decision.Rules.Schema, nil, o.built[o.index].Body, o.wanted) {
		old, wasText := change.Live.(string)
		image, isText := change.Desired.(string)
		switch {
		case change.Path.String() == kinds.Replicas.String() && change.Desired != nil:
			editEntries("replicas", func(entry plan.Body) {
				if slices.Contains(o.names(), objects.Text(entry, "name")) {
					entry["count"] = change.Desired
				}
			})
		case change.Path[len(change.Path)-1].Field == "image" && wasText && isText:
			editEntries("images", func(entry plan.Body) { setImage(entry, old, image) })
		}
	}
	return o.settings
}

func splitImage(image string) (name, tag, digest string) {
	name, digest, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, tag = name[:colon], name[colon+1:]
	}
	return name, tag, digest
}

// setImage makes an entry under images that gives the image old give another.
func setImage(entry plan.Body, old, image string) {
	oldName, oldTag, oldDigest := splitImage(old)
	name, tag, digest := splitImage(image)
	if cmp.Or(objects.Text(entry, "newName"), objects.Text(entry, "name")) != oldName {
		return
	}
	for key, values := range map[string][2]string{"newName": {oldName, name}, "newTag": {oldTag, tag}, "digest": {oldDigest, digest}} {
		if values[1] == "" {
			delete(entry, key)
		} else if values[0] != values[1] {
			entry[key] = values[1]
		}
	}
}

// A place applies a change to one patch of a draft.
type place func(d draft, change func(patch plan.Body) plan.Body) error

// places lists the overlay's own patches for the object, the last first, and then a new one.
func (o *overlay) places(d draft) []place {
	places := []place{o.addPatch}
	files, _ := o.settings["patchesStrategicMerge"].([]any)
	for _, name := range files {
		text, _ := name.(string)
		places = append(places, o.inFile(d, text)...)
	}
	patches, _ := o.settings["patches"].([]any)
	for i, entry := range patches {
		places = append(places, o.inFile(d, objects.Text(entry, "path"))...)
		if text := []byte(objects.Text(entry, "patch")); o.hasPatch(text) {
			places = append(places, func(d draft, change func(plan.Body) plan.Body) error {
				edited, err := rewriter.Rewrite(text, o.inPatch(change))
				if err != nil {
					return err
				}
				replacement := maps.Clone(plan.MapAt(entry))
				replacement["patch"] = string(edited)
				return o.setPatches(d, slices.Concat(patches[:i], []any{replacement}, patches[i+1:]))
			})
		}
	}
	slices.Reverse(places)
	return places
}

// inFile returns the place in a patch file, if that is for the object and in the overlay's own directory.
func (o *overlay) inFile(d draft, name string) []place {
	name = filepath.Join(filepath.Dir(o.file), name)
	path, patch, err := d.open(name)
	directory, _ := d.catalog.RealPath(filepath.Dir(o.file))
	if relative, _ := filepath.Rel(directory, path); err != nil || !filepath.IsLocal(relative) || !o.hasPatch(patch.after) {
		return nil
	}
	return []place{func(d draft, change func(plan.Body) plan.Body) error { return d.edit(name, true, o.inPatch(change)) }}
}

func (o *overlay) isPatch(d document.Document) bool {
	return objects.Text(d.Value, "kind") == o.Row.Kind && slices.Contains(o.names(), objects.Text(d.Value, "metadata", "name"))
}

func (o *overlay) hasPatch(text []byte) bool {
	documents, _ := document.DecodeAll(text)
	return slices.ContainsFunc(documents, o.isPatch)
}

func (o *overlay) inPatch(change func(plan.Body) plan.Body) func(document.Document) any {
	return func(d document.Document) any {
		if !o.isPatch(d) {
			return d.Value
		}
		return change(plan.MapAt(d.Value))
	}
}

// addPatch puts a new patch into the kustomization itself, so that one file changes, whole or not at all.
func (o *overlay) addPatch(d draft, change func(plan.Body) plan.Body) error {
	name := o.names()[0]
	target := plan.Body{"kind": o.Row.Kind, "name": regexp.QuoteMeta(name)}
	hasNamesake := slices.ContainsFunc(o.built, func(b *objects.Object) bool {
		return b != o.built[o.index] && b.Kind == o.Row.Kind && b.Name == o.Row.Name
	})
	if hasNamesake {
		target["group"], target["namespace"] = o.built[o.index].Type().Group(), o.built[o.index].Namespace
		maps.DeleteFunc(target, func(_ string, value any) bool { return value == "" })
	}
	patch := change(plan.Body{"apiVersion": o.Row.APIVersion, "kind": o.Row.Kind, "metadata": plan.Body{"name": name}})
	patches, _ := o.settings["patches"].([]any)
	return o.setPatches(d, append(slices.Clip(patches), plan.Body{"target": target, "patch": rewriter.YAML(patch)}))
}

func (o *overlay) setPatches(d draft, patches []any) error {
	settings := maps.Clone(o.settings)
	settings["patches"] = patches
	return d.edit(o.file, true, func(document.Document) any { return settings })
}

// A listStyle is how a strategic merge patch spells a list with keys.
type listStyle int

const (
	changedItems listStyle = iota
	// allItems names the others too, since kustomize puts the items of a patch first.
	allItems
	wholeList
)

// A patcher writes strategic merge patches. Its node is nil for a custom resource, whose lists kustomize replaces.
type patcher struct {
	node  *schema.Node
	lists listStyle
}

// extend adds to a patch what turns before into after.
func (p patcher) extend(patch, before, after any) any {
	beforeMap, wasMap := before.(plan.Body)
	afterMap, isMap := after.(plan.Body)
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	merges := len(p.node.Keys()) > 0 || p.node.IsSet()
	switch {
	case wasMap && isMap:
		extended := plan.Body{}
		maps.Copy(extended, plan.MapAt(patch))
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(beforeMap)), maps.Keys(afterMap)) {
			if !schema.Equal(nil, beforeMap[name], afterMap[name]) {
				extended[name] = patcher{p.node.Field(name), p.lists}.extend(plan.MapAt(patch)[name], beforeMap[name], afterMap[name])
			}
		}
		return extended
	case wasList && isList && merges && p.lists == wholeList:
		return append(slices.Clip(afterList), plan.Body{"$patch": "replace"})
	case wasList && isList && len(p.node.Keys()) > 0:
		patchList, _ := patch.([]any)
		return p.items(patchList, beforeList, afterList)
	default:
		return after
	}
}

func (p patcher) items(patch, before, after []any) (items []any) {
	inBefore, inPatch := compare.Partners(p.node, after, before), compare.Partners(p.node, after, patch)
	keysOf := func(item any) plan.Body {
		keys := plan.Body{}
		for _, key := range p.node.Keys() {
			if value := plan.MapAt(item)[key]; value != nil {
				keys[key] = value
			}
		}
		return keys
	}
	for i, item := range after {
		switch {
		case inBefore[i] < 0:
			items = append(items, item)
		case inPatch[i] >= 0:
			items = append(items, patcher{p.node.Item(), p.lists}.extend(patch[inPatch[i]], before[inBefore[i]], item))
		case p.lists == allItems || !schema.Equal(nil, before[inBefore[i]], item):
			items = append(items, patcher{p.node.Item(), p.lists}.extend(keysOf(item), before[inBefore[i]], item))
		}
	}
	for i, item := range patch {
		if plan.MapAt(item)["$patch"] != nil && !slices.Contains(inPatch, i) {
			items = append(items, item)
		}
	}
	for i, item := range before {
		if !slices.Contains(inBefore, i) {
			deletion := keysOf(item)
			deletion["$patch"] = "delete"
			items = append(items, deletion)
		}
	}
	return items
}
