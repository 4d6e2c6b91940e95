package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A Source is one place that says what is wanted. It has either Paths or From.
type Source struct {
	// Position is "file:line".
	Position string
	// Paths are as -f takes them or, if Kustomize is set, as -k does.
	Paths                []Path
	Recursive, Kustomize bool
	// From is as the flag --from takes it.
	From []string
	// Namespace is the default of files, and the only one in which records are looked for.
	Namespace string
	// Clusters selects every cluster unless the source has a selector.
	Clusters labels.Selector
}

func readSource(item node) Source {
	item.allow("files", "recursive", "kustomize", "from", "namespace", "clusters")
	s := Source{
		Position:  item.position(),
		Recursive: item.field("recursive").flag(),
		Namespace: item.field("namespace").text(),
		Clusters:  item.field("clusters").selector(),
	}
	if faults := validation.IsDNS1123Label(s.Namespace); s.Namespace != "" && faults != nil {
		item.field("namespace").failf("%q is not the name of a namespace", s.Namespace)
	}
	for _, file := range item.field("files").items() {
		s.Paths = append(s.Paths, readPath(file))
	}
	if item.has("kustomize") {
		s.Paths, s.Kustomize = []Path{readPath(item.field("kustomize"))}, true
	}
	if item.has("from") {
		s.From = strings.Split(item.field("from").text(), ",")
	}
	switch given := slices.DeleteFunc([]string{"files", "kustomize", "from"}, func(key string) bool { return !item.has(key) }); {
	case len(given) != 1:
		item.failf("a source needs exactly one of files, kustomize and from")
	case item.field("files").isEmptyList():
		item.field("files").failf("files is empty")
	case item.has("recursive") && given[0] != "files":
		item.field("recursive").failf("recursive goes only with files")
	}
	return s
}

// A Path leads to a file or directory, perhaps to another one for each cluster.
type Path struct {
	// directory is that of the config file, and text may have placeholders.
	directory, text string
	locate          func(string) string
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(cluster|label:[^{}]*)\}`) })

func readPath(n node) Path {
	path := Path{filepath.Dir(n.file), n.text(), n.locate}
	for _, match := range placeholder().FindAllStringSubmatch(path.text, -1) {
		if key, isLabel := strings.CutPrefix(match[1], "label:"); isLabel && validation.IsQualifiedName(key) != nil {
			n.failf("%q is not the key of a label", key)
		}
	}
	switch {
	case strings.ContainsAny(placeholder().ReplaceAllString(path.text, ""), "{}"):
		n.failf("%s has an unknown placeholder; there are {cluster} and {label:KEY}", n.name())
	case path.text == "-" || strings.Contains(path.text, "://"):
		n.failf("%s must be a path on this machine", n.name())
	}
	return path
}

// Varies reports whether the path has placeholders.
func (p Path) Varies() bool { return placeholder().MatchString(p.text) }

func (p Path) join(text string) string {
	if filepath.IsAbs(text) {
		return filepath.Clean(text)
	}
	return filepath.Join(p.directory, text)
}

// Root is the directory that holds all that the path can stand for.
func (p Path) Root() string {
	fixed, _, _ := strings.Cut(p.text, "{")
	directory, _ := filepath.Split(fixed)
	return p.join(directory)
}

// For fills in a cluster's name and labels. Whoever owns a cluster may choose
// those, so they must not lead to any file but those that the author meant.
func (p Path) For(cluster string, clusterLabels map[string]string) (string, error) {
	if !p.Varies() {
		return p.join(p.text), nil
	}
	var errs []error
	path := p.join(placeholder().ReplaceAllStringFunc(p.text, func(match string) string {
		value := cluster
		if key, isLabel := strings.CutPrefix(strings.Trim(match, "{}"), "label:"); isLabel {
			if value = clusterLabels[key]; value == "" {
				errs = append(errs, fmt.Errorf("the cluster has no label %s, which %s needs", key, p.text))
				return ""
			}
		}
		if !fs.ValidPath(value) || value == "." || strings.ContainsAny(value, `\*?[`) {
			errs = append(errs, fmt.Errorf("%q cannot stand for %s in %s, since it could lead elsewhere", value, match, p.text))
		}
		return value
	}))
	if errs != nil {
		return "", errors.Join(errs...)
	}
	matches := existing(p.locate(path))
	if len(matches) == 0 {
		return "", fmt.Errorf("there is no %s for this cluster", path)
	}
	for _, match := range matches {
		if !isWithin(p.locate(p.directory), match) && !isWithin(p.locate(p.Root()), match) {
			return "", fmt.Errorf("%s is a link that leads outside the directory of the config file", match)
		}
	}
	return path, nil
}

// Candidates lists what the path may stand for, as far as it exists.
func (p Path) Candidates() []string {
	if !p.Varies() {
		return []string{p.join(p.text)}
	}
	// The clusters of a hub are named namespace/name.
	nested := placeholder().ReplaceAllString(strings.ReplaceAll(p.text, "{cluster}", "*/*"), "*")
	flat := placeholder().ReplaceAllString(p.text, "*")
	found := append(existing(p.locate(p.join(flat))), existing(p.locate(p.join(nested)))...)
	for i := range found {
		// Spelt as For spells it, an overlay is not built a second time.
		if !filepath.IsAbs(p.Root()) {
			found[i] = strings.TrimPrefix(found[i], p.locate(".")+string(filepath.Separator))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// existing returns a path that exists, or else the matches of it as a pattern.
func existing(path string) []string {
	if _, err := os.Stat(path); err == nil {
		return []string{path}
	}
	// A pattern that does not parse matches nothing.
	matches, _ := filepath.Glob(path)
	return matches
}

// isWithin reports whether a path is under a directory once all links are resolved.
func isWithin(directory, path string) bool {
	resolve := func(path string) (string, error) {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(absolute)
	}
	outer, outerErr := resolve(directory)
	inner, innerErr := resolve(path)
	relative, err := filepath.Rel(outer, inner)
	return errors.Join(outerErr, innerErr, err) == nil && filepath.IsLocal(relative)
}
