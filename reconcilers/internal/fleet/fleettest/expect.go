package fleettest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal takes an empty list or map for a nil one.
func Equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Mentions wants exactly one message, which has the text in it.
func Mentions(t testing.TB, messages []string, text string) {
	t.Helper()
	if len(messages) != 1 || !strings.Contains(messages[0], text) {
		t.Errorf("want one message with %q, got %q", text, messages)
	}
}

// Sorted returns a sorted copy.
func Sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

// Field returns the value at a dotted path of an object or of decoded JSON.
func Field(value any, path string) any {
	if object, ok := value.(*unstructured.Unstructured); ok && object != nil {
		value = object.Object
	}
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

// YAML decodes a text as the API server's clients would.
func YAML(t testing.TB, text string) any {
	t.Helper()
	var value any
	Must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// Secret returns the YAML document of a Secret that holds a key pair.
func Secret(name, cert, key string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {tls.crt: %q, tls.key: %q}}\n---\n", name, cert, key)
}

// Data decodes one key of a Secret.
func Data(secret *unstructured.Unstructured, key string) string {
	data, _ := Field(secret, "data").(map[string]any)
	encoded, _ := data[key].(string)
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	return string(decoded)
}

// Cases runs a subtest in each directory of recorded cases.
func Cases(t *testing.T, system string, run func(t *testing.T, dir string)) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "reference/"+system+"/cases"), "*", "expected.yaml"))
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) { run(t, filepath.Dir(file)) })
	}
}

// Drift lists the drifted objects, sorted, as "Kind name".
func Drift(r *report.Report) []string {
	return Sorted(gather(r, func(c *report.Cluster, add func(string)) {
		for _, object := range c.Objects {
			if object.Namespace = ""; object.State.Drifted() {
				add(object.String())
			}
		}
	}))
}

// Effects lists what a repair would do besides writing, as "Kind: effect".
func Effects(r *report.Report) []string {
	return gather(r, func(c *report.Cluster, add func(string)) {
		for _, object := range c.Objects {
			if object.Effect != "" {
				add(object.Kind + ": " + object.Effect)
			}
		}
	})
}

// Errors lists the failures of the fleet, its clusters and their objects.
func Errors(r *report.Report) []string {
	messages := gather(r, func(c *report.Cluster, add func(string)) {
		for _, note := range c.Errors {
			add(note.Message)
		}
		for _, object := range c.Objects {
			if object.State == report.ObjectError {
				add(object.String() + ": " + object.Message)
			}
		}
	})
	for _, note := range r.Errors {
		messages = append(messages, note.Message)
	}
	return messages
}

// Skips lists the reasons for which something was not checked.
func Skips(r *report.Report) []string {
	return gather(r, func(c *report.Cluster, add func(string)) {
		for _, note := range c.Skipped {
			add(note.Message)
		}
	})
}

// Warnings lists the ids of the clusters' warnings, sorted.
func Warnings(r *report.Report) []string {
	return Sorted(gather(r, func(c *report.Cluster, add func(string)) {
		for _, warning := range c.Warnings {
			add(warning.ID)
		}
	}))
}

func gather(r *report.Report, visit func(c *report.Cluster, add func(string))) []string {
	var all []string
	for i := range r.Clusters {
		visit(&r.Clusters[i], func(text string) { all = append(all, text) })
	}
	return all
}

// ShownWarnings runs `diff`, and returns the warnings in its JSON, sorted, each
// as "id/level", by the namespace of their cluster. Its table must have each id.
func (b *Bed) ShownWarnings() map[string][]string {
	b.T.Helper()
	text, _ := b.Run("diff", "-o", "json")
	var r report.Report
	Must(b.T, json.Unmarshal([]byte(text), &r))
	table, _ := b.Run("diff")
	shown := map[string][]string{}
	for _, c := range r.Clusters {
		namespace, _, _ := strings.Cut(c.Name, "/")
		for _, warning := range c.Warnings {
			shown[namespace] = Sorted(append(shown[namespace], warning.ID+"/"+string(warning.Level)))
			if !strings.Contains(table, warning.ID) {
				b.T.Errorf("the table lacks %s:\n%s", warning.ID, table)
			}
		}
	}
	return shown
}

// ExpectWarnings wants exactly these ShownWarnings for the bed's namespace.
func (b *Bed) ExpectWarnings(want ...string) {
	b.T.Helper()
	Equal(b.T, "warnings", Sorted(want), b.ShownWarnings()[b.Namespace])
}

// Outputs returns all that the plugin prints about the present drift, in every
// format and at the highest verbosity, and then while it repairs it.
func (b *Bed) Outputs() string {
	b.T.Helper()
	var all strings.Builder
	for _, command := range []string{
		"clusters -o json", "diff", "diff -o wide", "diff -o diff", "diff -o json", "diff -o yaml", "render",
		"reconcile --dry-run -o json", "reconcile --yes -o json", "diff -o wide", "render",
	} {
		stdout, stderr := b.Run(append(strings.Fields(command), "-v=10")...)
		if stdout == "" {
			b.T.Errorf("%s printed nothing but:\n%s", command, stderr)
		}
		all.WriteString(stdout + stderr)
	}
	return all.String()
}

// ExpectHidden wants no piece of the secrets in a text, plain or in base64.
func ExpectHidden(t testing.TB, text string, secrets ...string) {
	t.Helper()
	const piece = 16
	for _, secret := range secrets {
		if len(secret) < piece {
			t.Fatalf("%q is too short to look for", secret)
		}
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
			for _, start := range []int{(len(form) - piece) / 2, (len(form) - piece) * 2 / 3} {
				if at := strings.Index(text, form[start:start+piece]); at >= 0 {
					t.Errorf("a secret is shown after: %s", text[max(0, at-300):at])
				}
			}
		}
	}
}

// ExpectHeld repairs, and wants these verdicts and no write.
func (b *Bed) ExpectHeld(verdicts ...string) {
	b.T.Helper()
	r := b.Repair()
	Equal(b.T, "errors", nil, Errors(r))
	Equal(b.T, "verdicts", Sorted(verdicts), Verdicts(r))
	Equal(b.T, "writes", nil, b.Writes())
}
