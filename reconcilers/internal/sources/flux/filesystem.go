package flux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
)

const (
	// maxInput bounds what one build reads. A file counts each time, since bases
	// that each include the next one twice make a few files into any number.
	maxInput = 64 << 20
	// readCost is what a read counts for besides its bytes.
	readCost = 2 << 10
)

// A fileSystem shows an artifact to one build. Kustomize has no option to keep it
// from the network, so it is never shown a kustomization that names anything remote.
type fileSystem struct {
	// The embedded one is empty. It is there for the methods that a build does not call.
	filesys.FileSystem
	*tree

	ctx context.Context
	// top is the path of the kustomization that Flux edits or makes, and edited its text.
	top    string
	edited []byte

	input budget
	// copies counts the copy operations of JSON patches, each of which may double an object.
	copies  int
	decoder document.Decoder
	// refused is the first refusal, which kustomize may take for a missing file.
	refused error
}

func newFileSystem(ctx context.Context, files *tree) *fileSystem {
	return &fileSystem{
		FileSystem: filesys.MakeEmptyDirInMemory(), tree: files, ctx: ctx,
		input: budget{limit: maxInput, what: "what it reads is"},
	}
}

func rooted(name string) string { return path.Join("/", filepath.ToSlash(name)) }

func (f *fileSystem) IsDir(name string) bool { return f.isDirectory(rooted(name)) }

func (f *fileSystem) Exists(name string) bool {
	name = rooted(name)
	return name == f.top || f.isFile(name) || f.isDirectory(name)
}

func (f *fileSystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	switch name = rooted(name); {
	case f.isDirectory(name):
		return filesys.ConfirmedDir(filepath.FromSlash(name)), "", nil
	case f.Exists(name):
		return filesys.ConfirmedDir(filepath.FromSlash(path.Dir(name))), path.Base(name), nil
	default:
		return "", "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
}

func (f *fileSystem) ReadFile(name string) ([]byte, error) {
	name = rooted(name)
	content, found := f.files[name]
	if name == f.top {
		content, found = f.edited, true
	}
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if f.refused == nil {
		var err error
		if content, err = f.admit(name, content); err != nil {
			f.refused = fmt.Errorf("%s: %w", name[1:], err)
		}
	}
	if f.refused != nil {
		return nil, f.refused
	}
	return content, nil
}

// admit returns a file as kustomize may see it.
func (f *fileSystem) admit(name string, content []byte) ([]byte, error) {
	if err := context.Cause(f.ctx); err != nil {
		return nil, err
	}
	if err := f.checkLimits(content); err != nil {
		return nil, err
	}
	var k types.Kustomization
	if !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) || k.Unmarshal(content) != nil {
		return content, nil //nolint:nilerr // It may be a generator's text. If not, kustomize fails on it too.
	}
	// Kustomize prints the names of unused vars to the user's terminal.
	if slices.ContainsFunc(k.Vars, func(v types.Var) bool { return strings.ContainsFunc(v.Name, unicode.IsControl) }) { //nolint:staticcheck // Repositories still use it.
		return nil, errors.New("the name of a var has a control character")
	}
	deprecated := len(*k.CheckDeprecatedFields()) > 0
	k.FixKustomization()
	if err := f.checkReferences(path.Dir(name), &k); err != nil || !deprecated {
		return content, err
	}
	f.modernize(path.Dir(name), &k)
	return json.Marshal(k)
}

// checkLimits also looks into strings, since a patch is YAML within YAML and has aliases of its own.
func (f *fileSystem) checkLimits(content []byte) error {
	if err := f.input.spend(len(content) + readCost); err != nil {
		return err
	}
	for _, text := range document.Split(content) {
		documents, faults := f.decoder.Decode(text)
		if i := slices.IndexFunc(faults, func(fault document.Error) bool { return fault.IsLimit }); i >= 0 {
			return fmt.Errorf("line %d: %s", faults[i].Line, faults[i].Cause)
		}
		for _, d := range documents {
			for key, inner := range stringsIn("", d.Value) {
				if key == "op" && inner == "copy" {
					f.copies++
				}
				mayGrow := strings.ContainsAny(inner, `*\`) || strings.Contains(inner, "copy")
				if isOneOf(key, inlineFields) && mayGrow {
					if err := f.checkLimits([]byte(inner)); err != nil {
						return err
					}
				}
			}
		}
	}
	if f.input.spent.Load() > maxInput>>f.copies {
		return fmt.Errorf("the copies that its patches make may be larger than the limit of %d MiB", maxInput>>20)
	}
	return nil
}

var (
	// inlineFields are those whose text kustomize may parse as YAML.
	inlineFields = []string{"patch", "patches", "patchesStrategicMerge", "paths", "jsonOp", "generators", "transformers", "validators"}
	// fileFields are those by which a built-in generator or transformer names a file.
	fileFields = []string{"path", "paths", "files", "env", "envs", "targetFilePath"}
	// remote matches, in lower case, whatever kustomize would fetch by HTTP or clone with Git.
	remote = regexp.MustCompile(`^(git::|github\.com[/:]|[a-z][a-z0-9-]*@|(https?|ssh|file):)`)
)

// isOneOf ignores case, as kustomize does in the names of fields.
func isOneOf(key string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, key) })
}

// stringsIn yields each string in a value, with the nearest key above it.
func stringsIn(key string, value any) func(yield func(key, text string) bool) {
	var walk func(key string, value any, yield func(string, string) bool) bool
	walk = func(key string, value any, yield func(string, string) bool) bool {
		switch value := value.(type) {
		case string:
			return yield(key, value)
		case []any:
			return !slices.ContainsFunc(value, func(item any) bool { return !walk(key, item, yield) })
		case map[string]any:
			for key, field := range value {
				if !walk(key, field, yield) {
					return false
				}
			}
		}
		return true
	}
	return func(yield func(string, string) bool) { walk(key, value, yield) }
}

func (f *fileSystem) checkReferences(directory string, k *types.Kustomization) error {
	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	references := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, plugins, []string{k.OpenAPI["path"]})
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Repositories still use it.
		references = append(references, string(patch))
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Likewise.
		references = append(references, patch.Path)
	}
	for _, replacement := range k.Replacements {
		references = append(references, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		references = append(append(references, generator.FileSources...), generator.EnvSources...)
	}
	for _, generator := range k.SecretGenerator {
		references = append(append(references, generator.FileSources...), generator.EnvSources...)
	}
	for _, plugin := range plugins {
		named, err := f.filesOfPlugin(directory, plugin)
		if err != nil {
			return err
		}
		references = append(references, named...)
	}
	for _, reference := range references {
		// A generator's file may be given as KEY=PATH. The address is not quoted, since it may hold a token.
		reference = strings.ToLower(reference)
		if _, file, _ := strings.Cut(reference, "="); remote.MatchString(reference) || remote.MatchString(file) {
			return errRemote
		}
	}
	return nil
}

var errRemote = errors.New("it has a remote base or file, and we fetch none")

// filesOfPlugin lists the files that a generator or transformer names. entry is its configuration, or the path of that.
func (f *fileSystem) filesOfPlugin(directory, entry string) ([]string, error) {
	name := path.Join(directory, filepath.ToSlash(entry))
	if filepath.IsAbs(entry) {
		name = rooted(entry)
	}
	if f.isDirectory(name) {
		return nil, fmt.Errorf("the generators or transformers in %s are themselves built, so they might name a remote file", name[1:])
	}
	if err := f.checkLimits(f.files[name]); err != nil {
		return nil, err
	}
	var files []string
	for _, text := range [][]byte{[]byte(entry), f.files[name]} {
		configurations, err := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).NewResMapFromBytes(text)
		if err != nil {
			// Kustomize cannot run what it cannot parse.
			continue
		}
		for _, configuration := range configurations.Resources() {
			var fields any
			if encoded, err := configuration.MarshalJSON(); err != nil || json.Unmarshal(encoded, &fields) != nil {
				continue
			}
			for key, file := range stringsIn("", fields) {
				if isOneOf(key, fileFields) {
					files = append(files, file)
				}
			}
		}
	}
	return files, nil
}

// modernize respells the deprecated fields that have an equal. Kustomize would
// print advice on each to the user's terminal, about a file that is not theirs.
//
//nolint:staticcheck // These are the deprecated fields.
func (f *fileSystem) modernize(directory string, k *types.Kustomization) {
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	var patches []types.Patch
	for _, patch := range k.PatchesStrategicMerge {
		if f.isFile(path.Join(directory, string(patch))) {
			patches = append(patches, types.Patch{Path: string(patch)})
		} else {
			patches = append(patches, types.Patch{Patch: string(patch)})
		}
	}
	k.CommonLabels, k.PatchesStrategicMerge, k.Patches = nil, nil, append(patches, k.Patches...)
}
