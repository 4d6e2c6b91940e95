package flux

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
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

	// top is the path of the kustomization that Flux edits or makes, and edited its text.
	top    string
	edited []byte

	input budget
	// refused is the first refusal, which kustomize may take for a missing file.
	refused error
}

func newFileSystem(files *tree) *fileSystem {
	return &fileSystem{
		FileSystem: filesys.MakeEmptyDirInMemory(), tree: files,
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
		if err := f.admit(name, content); err != nil {
			f.refused = fmt.Errorf("%s: %w", name[1:], err)
		}
	}
	if f.refused != nil {
		return nil, f.refused
	}
	return content, nil
}

// admit says why kustomize may not see a file.
func (f *fileSystem) admit(name string, content []byte) error {
	if err := f.input.spend(len(content) + readCost); err != nil {
		return err
	}
	var k types.Kustomization
	if !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) || k.Unmarshal(content) != nil {
		return nil //nolint:nilerr // It may be a generator's text. If not, kustomize fails on it too.
	}
	k.FixKustomization()
	return f.checkReferences(path.Dir(name), &k)
}

var (
	// fileFields are those by which a built-in generator or transformer names a file.
	fileFields = []string{"path", "paths", "files", "env", "envs", "targetFilePath"}
	// remote matches, in lower case, whatever kustomize would fetch by HTTP or clone with Git.
	remote = regexp.MustCompile(`^(git::|github\.com[/:]|[a-z][a-z0-9-]*@|(https?|ssh|file):)`)
)

// namesFile ignores case, as kustomize does in the names of fields.
func namesFile(key string) bool {
	return slices.ContainsFunc(fileFields, func(field string) bool { return strings.EqualFold(field, key) })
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
	if err := f.input.spend(len(f.files[name])); err != nil {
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
				if namesFile(key) {
					files = append(files, file)
				}
			}
		}
	}
	return files, nil
}
