package flux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	goyaml "go.yaml.in/yaml/v2"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	// maxSubstitution bounds the bytes that variables add to one build.
	maxSubstitution = 32 << 20
	// maxOutput bounds the manifests of one build.
	maxOutput = 64 << 20
)

// A build is what Flux made of a Kustomization's files, before it added its labels.
type build struct {
	// Manifests is the text whose digest Flux records.
	Manifests []byte
	// Masked holds the fields with a Secret's value, by keyOf their object.
	Masked map[string][]plan.Path
	// NeverApplied is set for an unproven build. It says of each object, by its keyOf, whether Flux is told not to create it.
	NeverApplied map[string]bool
}

// maskedIn is nil for the nil build.
func (b *build) maskedIn(object *objects.Object) []plan.Path {
	if b == nil {
		return nil
	}
	return b.Masked[keyOf(object.Kind, object.Namespace, object.Name)]
}

// neverApplies knows nothing of an object that an unproven build lacks, nor for the nil build.
func (b *build) neverApplies(object *objects.Object) (never, known bool) {
	if b != nil {
		never, known = b.NeverApplied[keyOf(object.Kind, object.Namespace, object.Name)]
	}
	return never, known
}

func keyOf(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// keysOf also has the key without the namespace. Kustomize gives one to a
// cluster-scoped custom resource too, which the inventory lists without it.
func keysOf(object *resource.Resource) []string {
	return slices.Compact([]string{keyOf(object.GetKind(), object.GetNamespace(), object.GetName()), keyOf(object.GetKind(), "", object.GetName())})
}

func neverAppliedIn(resources resmap.ResMap) map[string]bool {
	found := map[string]bool{}
	for _, object := range resources.Resources() {
		marks := plan.NewLive(plan.Body{})
		marks.SetLabels(object.GetLabels())
		marks.SetAnnotations(object.GetAnnotations())
		for _, key := range keysOf(object) {
			found[key] = deployers.Flux.PauseMark(marks.Object) != ""
		}
	}
	return found
}

// errUnproven never comes with our own digest, which covers the values of Secrets.
var errUnproven = errors.New("our build does not have the digest in its status")

// rebuild returns the build that has the digest, or why there is none. With errUnproven it
// returns a build without manifests, since the same fields are likely to be secret in Flux's.
func rebuild(files *tree, spec *BuildSpec, variables map[string]variable, digest string) (*build, error) {
	directory := rooted(spec.Path)
	if !files.isDirectory(directory) {
		return nil, fmt.Errorf("the artifact has no directory %s", spec.Path)
	}
	var tried []byte
	unproven := &build{}
	// Since 1.9.4, Flux merges an image into the file's entry of that name. Before, it replaced that.
	for _, mergesImages := range []bool{true, false} {
		disk := newFileSystem(files)
		if err := disk.edit(directory, spec, mergesImages); err != nil {
			return nil, err
		}
		if slices.Equal(disk.edited, tried) {
			break
		}
		tried = disk.edited
		resources, masked, err := disk.build(spec, variables)
		if err != nil {
			return nil, err
		}
		for _, spell := range []func(resmap.ResMap) ([]byte, error){spellQuickly, resmap.ResMap.AsYaml} {
			manifests, err := spell(resources)
			if err != nil {
				return nil, objects.WithoutContent(err)
			}
			if len(manifests) > maxOutput {
				return nil, fmt.Errorf("its manifests are larger than the limit of %d MiB", maxOutput>>20)
			}
			if proven, err := matchesDigest(manifests, digest); proven || err != nil {
				return &build{Manifests: manifests, Masked: masked}, err
			}
		}
		unproven.Masked, unproven.NeverApplied = masked, neverAppliedIn(resources)
	}
	return unproven, errUnproven
}

// spellQuickly spares three of the four passes of AsYaml, which take as long as the build
// itself. It differs for a few values, such as dates, and the digest then tells.
func spellQuickly(resources resmap.ResMap) ([]byte, error) {
	texts := make([][]byte, resources.Size())
	for i, object := range resources.Resources() {
		fields, err := object.Map()
		if err == nil {
			texts[i], err = goyaml.Marshal(fields)
		}
		if err != nil {
			return nil, err
		}
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

func (f *fileSystem) build(spec *BuildSpec, variables map[string]variable) (_ resmap.ResMap, masked map[string][]plan.Path, _ error) {
	// Reorder stays unset: the order that kubectl asks for gives another digest.
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	resources, err := objects.Kustomize(f, path.Dir(f.top), options)
	switch {
	case f.refused != nil:
		return nil, nil, f.refused
	case err != nil:
		return nil, nil, fmt.Errorf("kustomize: %w", err)
	case len(variables) == 0 && spec.PostBuild.SubstituteStrategy != "Always":
		return resources, nil, nil
	}
	masked = map[string][]plan.Path{}
	work := &budget{limit: maxSubstitution, what: "its variables add up to a text"}
	for _, object := range resources.Resources() {
		name := object.GetKind() + " " + object.GetName()
		paths, err := substitute(object, variables, work)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(paths) == 0 {
			continue
		}
		for _, key := range keysOf(object) {
			masked[key] = append(masked[key], paths...)
		}
	}
	return resources, masked, nil
}

// edit puts the Kustomization's settings into the directory's kustomization, as Flux does.
func (f *fileSystem) edit(directory string, spec *BuildSpec, mergesImages bool) (err error) {
	k, err := f.topKustomization(directory)
	if err != nil {
		return err
	}
	for field, value := range map[*string]string{&k.Namespace: spec.TargetNamespace, &k.NamePrefix: spec.NamePrefix, &k.NameSuffix: spec.NameSuffix} {
		if value != "" {
			*field = value
		}
	}
	if len(spec.BuildMetadata) > 0 {
		k.BuildMetadata = spec.BuildMetadata
	}
	for _, patch := range spec.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: patch.Patch, Target: selectorOf(patch.Target)})
	}
	for _, component := range spec.Components {
		if !spec.IgnoreMissingComponents || f.Exists(path.Join(directory, component)) {
			k.Components = append(k.Components, component)
		}
	}
	for _, image := range spec.Images {
		switch i := slices.IndexFunc(k.Images, func(own types.Image) bool { return own.Name == image.Name }); {
		case i < 0:
			k.Images = append(k.Images, image)
		case mergesImages:
			mergeImage(&k.Images[i], image)
		default:
			k.Images[i] = image
		}
	}
	f.edited, err = json.Marshal(k)
	return err
}

func selectorOf(target map[string]string) *types.Selector {
	if target == nil {
		return nil
	}
	selector := &types.Selector{LabelSelector: target["labelSelector"], AnnotationSelector: target["annotationSelector"]}
	selector.Group, selector.Version, selector.Kind = target["group"], target["version"], target["kind"]
	selector.Namespace, selector.Name = target["namespace"], target["name"]
	return selector
}

func mergeImage(into *types.Image, image types.Image) {
	if image.NewName != "" {
		into.NewName = image.NewName
	}
	if image.NewTag != "" || image.Digest != "" {
		into.NewTag, into.Digest = image.NewTag, image.Digest
	}
}

// topKustomization reads a directory's kustomization, or makes one that lists its manifests.
func (f *fileSystem) topKustomization(directory string) (*types.Kustomization, error) {
	k := &types.Kustomization{}
	if f.top = f.kustomizationIn(directory); f.top == "" {
		f.top = path.Join(directory, konfig.DefaultKustomizationFileName())
		if k.Resources = f.manifestsIn(directory, "."); len(k.Resources) == 0 {
			// Kustomize refuses a kustomization that says nothing.
			k.Namespace = "_placeholder"
		}
		return k, nil
	}
	// Unlike kustomize, Flux drops unknown fields here. The error may quote a generator's literal.
	if yaml.Unmarshal(f.files[f.top], k) != nil {
		return nil, fmt.Errorf("%s is not a valid kustomization", f.top[1:])
	}
	if len(k.Resources) == 0 {
		k.BuildMetadata = []string{types.OriginAnnotations}
	}
	return k, nil
}

// kustomizationIn returns the path of a directory's kustomization; empty if it has none.
func (t *tree) kustomizationIn(directory string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if name = path.Join(directory, name); t.isFile(name) {
			return name
		}
	}
	return ""
}

// manifestsIn lists the YAML files below a directory, depth first. A directory with a kustomization stands for its files.
func (t *tree) manifestsIn(directory, spelt string) (manifests []string) {
	for _, name := range t.directories[directory] {
		switch below := path.Join(directory, name); {
		case t.isDirectory(below) && t.kustomizationIn(below) == "":
			manifests = append(manifests, t.manifestsIn(below, spelt+"/"+name)...)
		case t.isDirectory(below), path.Ext(name) == ".yaml", path.Ext(name) == ".yml":
			manifests = append(manifests, spelt+"/"+name)
		}
	}
	return manifests
}
