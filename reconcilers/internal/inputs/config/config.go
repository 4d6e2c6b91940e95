// Package config reads the file that --config names: where the wanted state
// comes from, and what to leave alone. docs/config.schema.json describes the
// same format for editors.
package config

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
)

// The one version of the format so far.
const (
	APIVersion = "usercluster.dev/v1"
	Kind       = "Config"
)

const maxSize = 1 << 20

// A Config is the content of a file.
type Config struct {
	Sources  []Source
	Ignore   []Ignore
	Accepted []Accepted
	Contexts Contexts
	// People, Deployers and Controllers add to the table of field managers. Each is the start of a name.
	People, Deployers, Controllers []string
	// SensitiveLabels adds to the labels and annotations that grant access or switch protection off.
	SensitiveLabels []string

	// Text is the file as it was read.
	Text string
}

// A Setting is a value, and where the file has it.
type Setting struct {
	Value string
	// Position is "file:line".
	Position string
}

// An Ignore rule is as it was written. The engine knows what its parts mean.
type Ignore struct {
	Position              string
	Kind, Name, Namespace Setting
	// Paths is empty if the rule is for whole objects.
	Paths  []Setting
	Reason string
	// Clusters selects every cluster unless the rule has a selector.
	Clusters labels.Selector
}

// Load reads and checks a file. Its error lists every fault with its line.
// locate turns a path as the user gave it into the one to open.
func Load(path string, locate func(string) string) (*Config, error) {
	file, err := os.Open(locate(path))
	if err != nil {
		return nil, fmt.Errorf("reading the config file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the config file: %w", err)
	case len(data) > maxSize:
		return nil, fmt.Errorf("%s: the config file is larger than the limit of %d MiB", path, maxSize>>20)
	}
	return parse(&reader{file: path, locate: locate}, data)
}

func parse(r *reader, data []byte) (*Config, error) {
	var decoder document.Decoder
	var documents []document.Document
	for _, text := range document.Split(data) {
		decoded, errs := decoder.Decode(text)
		documents = append(documents, decoded...)
		for _, err := range errs {
			r.fail(err.Line, err.Cause)
		}
	}
	switch {
	case r.faults != nil:
	case len(documents) == 0:
		r.fail(1, fmt.Sprintf("the file is empty; it begins with apiVersion: %s and kind: %s", APIVersion, Kind))
	case len(documents) > 1:
		r.fail(documents[1].Line, "a config file has one document")
	default:
		r.lines = documents[0].Locator()
		if config := readConfig(node{reader: r, value: documents[0].Value}); r.faults == nil {
			config.Text = string(data)
			return config, nil
		}
	}
	return nil, r.err()
}

func readConfig(root node) *Config {
	// The other keys mean nothing in another format, so their faults would mislead.
	if !root.isMap() || !root.field("apiVersion").is(APIVersion) || !root.field("kind").is(Kind) {
		return nil
	}
	// Editors read $schema, and keys that start with x- are a place for YAML anchors.
	root.allowWith(func(key string) bool { return key == "$schema" || strings.HasPrefix(key, "x-") },
		"apiVersion", "kind", "sources", "contexts", "ignore", "accepted", "managers", "sensitiveLabels")
	c := &Config{SensitiveLabels: root.field("sensitiveLabels").patterns()}
	c.Sources, c.Contexts = readEach(root.field("sources"), readSource), readEach(root.field("contexts"), readContext)
	c.Ignore, c.Accepted = readEach(root.field("ignore"), readIgnore), readEach(root.field("accepted"), readAccepted)
	if managers := root.field("managers"); managers.value != nil && managers.isMap() {
		c.readManagers(managers)
	}
	return c
}

func readEach[T any](list node, read func(node) T) (all []T) {
	for _, item := range list.items() {
		if item.isMap() {
			all = append(all, read(item))
		}
	}
	return all
}

func (c *Config) readManagers(managers node) {
	managers.allow("people", "deployers", "controllers")
	var seen []string
	read := func(key string) []string {
		list := managers.field(key)
		names := list.patterns()
		for i, name := range names {
			if names[i] = strings.TrimSuffix(name, "*"); slices.Contains(seen, strings.ToLower(names[i])) {
				list.failf("%s is in two lists of managers", name)
			}
		}
		for _, name := range names {
			seen = append(seen, strings.ToLower(name))
		}
		return names
	}
	c.People, c.Deployers, c.Controllers = read("people"), read("deployers"), read("controllers")
}

func readIgnore(item node) Ignore {
	item.allow("kind", "name", "namespace", "paths", "reason", "clusters")
	rule := Ignore{
		Position:  item.position(),
		Kind:      item.field("kind").setting(),
		Name:      item.field("name").setting(),
		Namespace: item.field("namespace").setting(),
		Reason:    item.field("reason").text(),
		Clusters:  item.field("clusters").selector(),
	}
	paths := item.field("paths")
	for _, path := range paths.items() {
		rule.Paths = append(rule.Paths, path.setting())
	}
	switch {
	case paths.isEmptyList():
		paths.failf("paths is empty; leave the key out to ignore whole objects")
	case !slices.ContainsFunc([]string{"kind", "name", "namespace", "paths"}, item.has):
		item.failf("the rule would ignore everything; give it a kind, a name, a namespace or paths")
	}
	return rule
}
