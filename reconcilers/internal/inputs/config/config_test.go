package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"
)

const head = "apiVersion: usercluster.dev/v1\nkind: Config\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseText(text string) (*Config, error) { return parse(&reader{file: "fleet.yaml"}, []byte(text)) }

// meaning spells a config without the positions of its values.
func meaning(c *Config) []string {
	var lines []string
	for _, s := range c.Sources {
		var paths []string
		for _, path := range s.Paths {
			paths = append(paths, path.text)
		}
		lines = append(lines, fmt.Sprint(paths, s.Recursive, s.Kustomize, s.From, " ", s.Namespace, " ", s.Clusters))
	}
	for _, r := range c.Ignore {
		words := []string{strings.Join([]string{r.Kind.Value, r.Namespace.Value, r.Name.Value, r.Reason, r.Clusters.String()}, "|")}
		for _, path := range r.Paths {
			words = append(words, path.Value)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return append(lines, fmt.Sprint(c.People, c.Deployers, c.Controllers, c.SensitiveLabels))
}

func checkSchema(text string) error {
	var schema spec.Schema
	if err := json.Unmarshal(must(os.ReadFile("../../../../docs/config.schema.json")), &schema); err != nil {
		panic(err)
	}
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return validate.AgainstSchema(&schema, value, strfmt.Default)
}

func TestVersion1AsPeopleSaveIt(t *testing.T) {
	want := []string{
		"[overlays/{cluster}] false true []  ",
		"[regions/{label:example.com/region}] false true [] edge ",
		"[policies/ quota.yaml] true false [] policy env=prod",
		"[] false false [helm]  ",
		"ConfigMap|web|ca-*|| .data.bundle",
		"Job||migrate|runs once|env!=prod",
		"[portal] [release-bot] [curl] [example.com/admin policy.example.com/*]",
	}
	clean := string(must(os.ReadFile("testdata/v1.yaml")))
	anchored := strings.NewReplacer("sources:", "x-job: &job {kind: Job, name: other}\nx-helm: &helm {from: helm}\nsources:",
		"- from: helm", "- *helm", "{kind: Job, name: migrate", "{<<: *job, name: migrate").Replace(clean)
	asJSON := strings.Replace(string(must(yaml.YAMLToJSON([]byte(clean)))), "{", "{\n\t\"$schema\": \"config.schema.json\",\n\t", 1)
	for name, text := range map[string]string{
		"clean":    clean,
		"Windows":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"comments": "---\n" + strings.ReplaceAll(clean, "\n", " # why\n") + "---\n# end",
		"anchors":  anchored,
		"JSON":     asJSON,
	} {
		config, err := parseText(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if difference := cmp.Diff(want, meaning(config)); difference != "" {
			t.Errorf("%s: %s", name, difference)
		}
	}
	for _, text := range []string{clean, anchored, head + "ignore:\n# - {kind: Job}\n"} {
		if _, err := parseText(text); err != nil || checkSchema(text) != nil {
			t.Errorf("%s\nwe say %v, the schema %v", text, err, checkSchema(text))
		}
	}
}

func TestFaultsHaveTheirLines(t *testing.T) {
	for _, test := range []struct {
		text, want string
		// subtle is set where the JSON Schema cannot tell.
		subtle bool
	}{
		{"# nothing\n", "1: the file is empty", false},
		{"- a\n", "1: the file must be a map", false},
		{"kind: Config\napiVersion: usercluster.dev/v2\nnew: 1\n", "2: apiVersion must be usercluster.dev/v1", false},
		{head + "---\n" + head, "4: a config file has one document", true},
		{head + "sources: [\n", "3: invalid YAML", false},
		{head + "ignores: []\n", `3: unknown key "ignores"`, false},
		{head + "sources: {from: helm}\n", "3: sources must be a list", false},
		{head + "sources:\n- helm\n", "4: sources[0] must be a map", false},
		{head + "sources:\n- files: [a]\n  recurse: true\n", `5: unknown key "recurse"`, false},
		{head + "sources:\n- files: [a]\n  recursive: sure\n", "5: sources[0].recursive must be true or false", false},
		{head + "sources:\n- files: a\n", "4: sources[0].files must be a list", false},
		{head + "sources:\n- files: []\n", "4: files is empty", false},
		{head + "sources:\n- {files: [a], from: helm}\n", "4: a source needs exactly one", false},
		{head + "sources:\n- kustomize: a\n  recursive: true\n", "5: recursive goes only with files", false},
		{head + "sources:\n- kustomize: a\n  namespace: Web\n", `5: "Web" is not the name of a namespace`, false},
		{head + "sources:\n- kustomize: a\n  clusters:\n", "5: sources[0].clusters is empty", false},
		{head + "sources:\n- kustomize: a\n  clusters: a in b\n", "5: sources[0].clusters is no selector", true},
		{head + "sources:\n- kustomize: a/{name}\n", "4: sources[0].kustomize has an unknown placeholder", true},
		{head + "sources:\n- kustomize: a/{label:}\n", `4: "" is not the key of a label`, true},
		{head + "sources:\n- kustomize: https://example.com/repo\n", "4: sources[0].kustomize must be a path", true},
		{head + "ignore:\n- kind: Job\n  name: 2024\n", "5: ignore[0].name must be a string: put it in quotes", false},
		{head + "ignore:\n- kind: Job\n  paths:\n  # - .spec\n", "5: paths is empty", false},
		{head + "ignore:\n- reason: why not\n", "4: the rule would ignore everything", false},
		{head + "contexts:\n- name: a\n", "4: contexts[0] has no match", false},
		{head + "contexts:\n- match: a\n", "4: the entry says nothing", false},
		{head + "contexts:\n- {match: '[', name: a}\n", `4: "[" is no valid glob`, true},
		{head + "contexts:\n- {match: a, name: ../b}\n", `4: "../b" is no short name`, false},
		{head + "contexts:\n- {match: a, labels: {prod: yes}}\n", "4: contexts[0].labels.prod must be a string", false},
		{head + "contexts:\n- {match: a, labels: {usercluster.dev/system: kkp}}\n", "4: the labels under usercluster.dev/", true},
		{head + "accepted:\n- {kind: Job, name: a, path: b, value: 1, reason: c}\n", "4: accepted[0] has no until", false},
		{head + "accepted:\n- {kind: Job, name: a, path: b, value: 1, reason: c, until: 01/02/2027}\n", "4: accepted[0].until must be a date", false},
		{head + "accepted:\n- {kind: Job, name: a, path: b, reason: c, until: 2027-01-09}\n", "4: the entry needs either a value", false},
		{head + "accepted:\n- {kind: Job, name: a, path: b, value: 1, reason: c, until: 2027-01-09, clusters: []}\n", "4: clusters is empty", false},
		{head + "managers:\n  robots: [a]\n", `4: unknown key "robots"`, false},
		{head + "managers:\n  people: [a]\n  controllers: [A]\n", "5: A is in two lists", true},
		{head + "sensitiveLabels:\n- a\n- '*'\n", "5: sensitiveLabels[1] must be a name", false},
	} {
		if _, err := parseText(test.text); err == nil || !strings.HasPrefix(err.Error(), "fleet.yaml:"+test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want only %q", test.text, err, test.want)
		}
		if err := checkSchema(test.text); (err == nil) != test.subtle {
			t.Errorf("%q: the schema says %v", test.text, err)
		}
	}
}

func TestExamplesInTheDocsAreValid(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../../../docs/config.md"))), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		text := example[1]
		if !strings.Contains(text, head) {
			text = head + text
		}
		if _, err := parseText(text); err != nil || checkSchema(text) != nil {
			t.Errorf("%s\nwe say %v, the schema %v", text, err, checkSchema(text))
		}
	}
}

func TestAClusterCannotLeadAPathElsewhere(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, directory := range []string{"repo/overlays/prod", "repo/overlays/team/a", "repo/base", "private"} {
		if err := os.MkdirAll(directory, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"alias": "../base", "escape": "../../private"} {
		if err := os.Symlink(target, "repo/overlays/"+link); err != nil {
			t.Skip(err)
		}
	}
	for name, want := range map[string]string{
		"prod": "repo/overlays/prod", "team/a": "repo/overlays/team/a", "alias": "repo/overlays/alias",
		"dev": "there is no repo/overlays/dev", "escape": "leads outside",
		"..": "cannot stand for", ".": "cannot stand for", "../base": "cannot stand for", "prod/../../../private": "cannot stand for",
		"/etc": "cannot stand for", `..\base`: "cannot stand for", "p*": "cannot stand for",
	} {
		for _, text := range []string{"overlays/{cluster}", "overlays/{label:env}"} {
			path, err := Path{"repo", text, filepath.Clean}.For(name, map[string]string{"env": name})
			if got := filepath.ToSlash(fmt.Sprint(path, err)); !strings.Contains(got, want) || (err == nil) != strings.HasPrefix(want, "repo") {
				t.Errorf("%s for %q: got %s, want %s", text, name, got, want)
			}
		}
	}
	if _, err := (Path{"repo", "overlays/{label:env}", filepath.Clean}).For("prod", nil); !strings.Contains(fmt.Sprint(err), "has no label env") {
		t.Errorf("without the label, got %v", err)
	}
}
