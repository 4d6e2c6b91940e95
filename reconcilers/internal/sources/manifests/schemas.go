package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Kustomize copies every map of a file twice for each map that it lies within, so the
// deep schemas of CRDs take nine tenths of a real project's build, which seldom changes them.
// They are therefore set aside: kustomize gets a number in the place of each. If every number
// comes out where it went in, nothing has touched the schemas. Otherwise the build is made again with them.

const (
	schemaKey = "openAPIV3Schema"
	// leastSchema is the size below which a schema saves too little to risk a second build.
	leastSchema = 16 << 10
	// firstMarker is odd and too large for a float, so it does not survive a JSON patch,
	// which rounds a schema's numbers too. All markers start with markerPrefix.
	firstMarker  = 7_104_923_817_000_000_001
	markerPrefix = "7104923817"
)

// reachesIntoSchemas matches a path that leads into a schema, and the setting that changes how patches merge.
var reachesIntoSchemas = regexp.MustCompile(`(?m)[./]` + schemaKey + `|^["']?openapi["']? *:`)

// errSchemasNeeded says that a build without the schemas is not known to equal one with them.
var errSchemasNeeded = errors.New("the build needs its schemas")

// A schemaStore holds the schemas that one build has set aside.
type schemaStore struct {
	// byMarker has each schema as JSON, once converting is done.
	byMarker   map[string]*[]byte
	converting parallel.ErrGroup
	// needed is set once a file may reach into a schema.
	needed bool
}

func newSchemaStore() *schemaStore {
	s := &schemaStore{byMarker: map[string]*[]byte{}}
	s.converting.SetLimit(runtime.GOMAXPROCS(0))
	return s
}

// setAside returns a file with a marker in the place of each large schema.
func (s *schemaStore) setAside(file []byte, hasDefinitions bool) []byte {
	var rest []byte
	for hasDefinitions && !s.needed && len(file) > 0 {
		line := firstLine(file)
		if string(bytes.TrimSpace(line)) != schemaKey+":" {
			rest, file = append(rest, line...), file[len(line):]
			continue
		}
		block := firstBlock(file)
		if file = file[len(block):]; len(block) < leastSchema {
			rest = append(rest, block...)
			continue
		}
		marker, converted := strconv.FormatInt(firstMarker+2*int64(len(s.byMarker)), 10), new([]byte)
		s.byMarker[marker] = converted
		s.converting.Go(func() (err error) {
			*converted, err = schemaAsJSON(block)
			return err
		})
		rest = fmt.Appendf(rest, "%s %s\n", bytes.TrimRight(line, " \t\r\n"), marker)
	}
	rest = append(rest, file...)
	s.needed = s.needed || reachesIntoSchemas.Match(rest)
	return rest
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// firstBlock returns the first line of a text, and the following ones that are blank or indented further.
func firstBlock(text []byte) []byte {
	indentOf := func(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }
	end, indent := len(firstLine(text)), indentOf(text)
	for line := range bytes.Lines(text[end:]) {
		if indentOf(line) <= indent && len(bytes.TrimSpace(line)) > 0 {
			break
		}
		end += len(line)
	}
	return text[:end]
}

// schemaAsJSON converts a block with the functions that kustomize reads and writes objects with.
func schemaAsJSON(block []byte) ([]byte, error) {
	parsed, err := yaml.Parse(string(block))
	if err != nil {
		return nil, err
	}
	if hasEmptyItem, _ := parsed.HasNilEntryInList(); hasEmptyItem || dependsOnNeighbours(parsed.YNode()) {
		return nil, errSchemasNeeded
	}
	entry, err := parsed.MarshalJSON()
	return bytes.TrimSuffix(bytes.TrimPrefix(entry, []byte(`{"`+schemaKey+`":`)), []byte("}")), err
}

// dependsOnNeighbours finds anchors, which tie a node to others, and the blank lines
// at the end of a text, which kustomize writes differently by what follows them.
func dependsOnNeighbours(node *yaml.Node) bool {
	return node.Anchor != "" || node.Value == "<<" || strings.HasSuffix(node.Value, "\n\n") || slices.ContainsFunc(node.Content, dependsOnNeighbours)
}

// isComplete waits until the schemas are converted, and reports whether the build could do without them.
func (s *schemaStore) isComplete() bool {
	return s.converting.Wait() == nil && !s.needed
}

// restore returns the text of a built object, and the markers that it has replaced by their schemas.
func (s *schemaStore) restore(object *resource.Resource) (text []byte, markers []string, err error) {
	if versions, _ := object.Pipe(yaml.Lookup("spec", "versions")); versions != nil && object.GetKind() == plan.CustomResourceDefinition.Name {
		for _, version := range versions.Content() {
			if place, _ := yaml.NewRNode(version).Pipe(yaml.Lookup("schema", schemaKey)); s.byMarker[yaml.GetValue(place)] != nil {
				markers = append(markers, yaml.GetValue(place))
			}
		}
	}
	if markers == nil {
		text, err = object.AsYAML()
	} else {
		text, err = object.MarshalJSON()
		text = append(text, '\n')
	}
	if err != nil || len(s.byMarker) == 0 {
		return text, nil, err
	}
	if bytes.Count(text, []byte(markerPrefix)) != len(markers) {
		return nil, nil, errSchemasNeeded
	}
	for _, marker := range markers {
		text = bytes.Replace(text, []byte(marker), *s.byMarker[marker], 1)
	}
	if markers != nil && bytes.ContainsFunc(text, differsInYAML) {
		return nil, nil, errSchemasNeeded
	}
	return text, markers, nil
}

// differsInYAML picks the characters that kustomize's last step, from JSON to YAML, changes or refuses.
func differsInYAML(r rune) bool {
	return r >= 0x7f && r < 0xa0 || r == 0xfeff || r == 0xfffe || r == 0xffff
}
