package mask

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var (
	aSecret   = &plan.Object{Ref: plan.Ref{Kind: plan.Secret}}
	configMap = &plan.Object{Ref: plan.Ref{Kind: plan.ConfigMap}, Masked: []plan.Path{".data.token"}}
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestPairShowsWhatDiffers(t *testing.T) {
	live := plan.Body{"data": plan.Body{"token": "a", "url": "db://app:a@db", "plain": "a"}}
	desired := plan.Body{"data": plan.Body{"token": "b", "url": "db://app:b@db", "plain": "a"}}
	for object, want := range map[*plan.Object]string{
		aSecret:   "map[data:map[plain:*** token:*** (after) url:*** (after)]]",
		configMap: "map[data:map[plain:a token:*** (after) url:db://app:*** (after)@db]]",
	} {
		if _, got := New(object, live, desired).Pair(nil, live, desired); fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestBootstrapDataIsMaskedInEveryKindThatHoldsIt(t *testing.T) {
	spec := plan.Body{"config": "hunter2", "files": []any{plan.Body{"path": "/etc/a", "content": "hunter3"}}, "preCritCommands": []any{"hunter4"}}
	for kind, body := range map[plan.Kind]plan.Body{
		{APIVersion: "bootstrap.cluster.x-k8s.io/v1alpha2", Name: "CritConfig"}:          spec,
		{APIVersion: "bootstrap.cluster.x-k8s.io/v1alpha2", Name: "CritConfigTemplate"}:  {"template": plan.Body{"spec": spec}},
		{APIVersion: "controlplane.cluster.x-k8s.io/v1alpha1", Name: "CritControlPlane"}: {"critConfigSpec": spec},
	} {
		shown := fmt.Sprint(New(&plan.Object{Ref: plan.Ref{Kind: kind}}).Body(plan.Body{"spec": body}))
		if strings.Contains(shown, "hunter") || !strings.Contains(shown, "/etc/a") {
			t.Errorf("%s is shown as %s", kind.Name, shown)
		}
	}
}

func TestWordsAndNamesAreNoCopies(t *testing.T) {
	values := valuesOf(plan.Body{"stringData": plan.Body{"user": "postgres", "host": "db-primary", "port": "5432"}})
	body := plan.Body{"image": "postgres:5432", "name": "db-primary", "value": "db-primary:1"}
	if got, want := fmt.Sprint(New(configMap).With(values).Body(body)), "map[image:postgres:5432 name:db-primary value:***]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCopiesInOtherSpellings(t *testing.T) {
	line := func(letter string) string { return strings.Repeat(letter+"0", 32) }
	key := func(first, second string) string {
		return "-----BEGIN CERTIFICATE-----\n" + line(first) + "\n" + line(second) + "\nZQ==\n-----END CERTIFICATE-----\n"
	}
	values := valuesOf(plan.Body{"stringData": plan.Body{"key": key("a", "b"), "password": `it's "<open>"`}})
	for text, hidden := range map[string]bool{
		strings.ReplaceAll(key("a", "b"), "\n", "\n    "): true,
		strings.ReplaceAll(key("a", "b"), "\n", `\n`):     true,
		key("a", "c"):                        false,
		`{"p": "it's \"<open>\""}`:           true,
		`{"p": "it's \"\u003copen\u003e\""}`: true,
		`p: 'it''s "<open>"'`:                true,
	} {
		// A key of a ConfigMap is no name, whatever it is called.
		shown := New(configMap).With(values).Body(plan.Body{"data": plan.Body{"name": text}})
		if got := plan.MapAt(shown, "data")["name"]; (got != text) != hidden {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestError(t *testing.T) {
	invalid := func(name, path string, value any, detail string) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, name, field.ErrorList{field.Invalid(field.NewPath(path), value, detail)})
	}
	forms := plan.Body{"data": plan.Body{"short": encode("pw"), "long": encode("hunter2")}}
	for _, test := range []struct {
		object *plan.Object
		err    error
		want   string
	}{
		{aSecret, invalid("webhook-keys", "data", "pw", "bad"), "the server rejects the object: data: Invalid value (values are hidden"},
		{aSecret, apierrors.NewBadRequest(`admission webhook "a" denied the request: hunter2 is weak`), `admission webhook "a" denied the request: *** is weak`},
		{aSecret, errors.New("dial https://user:pw@proxy"), "dial https://user:***@proxy"},
		{configMap, invalid("", "patch", `{"a":"pw"}`, "unknown field"), "the server rejects the object: unknown field"},
	} {
		if got := New(test.object, forms).Error(test.err); !strings.HasPrefix(got, test.want) || strings.Contains(got, "pw") {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestNoCopyOfASecretShows(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[0-9][a-zA-Z0-9+/=_-]{7,40}`).Draw(t, "value")
		copied := rapid.StringMatching(`[a-z ={]*`).Draw(t, "prefix") + rapid.SampledFrom([]string{value, encode(value)}).Draw(t, "form")
		metadata := plan.Body{"labels": plan.Body{"a": copied}, "annotations": plan.Body{"a": copied}}
		original := plan.Body{"metadata": metadata, "data": plan.Body{"a": encode(value)}}
		other := plan.Body{"metadata": metadata, "args": []any{copied}}
		elsewhere := New(configMap, other).With(valuesOf(original))
		shown := fmt.Sprint(New(aSecret, original).Body(original), elsewhere.Body(other), elsewhere.Error(errors.New(copied)))
		if strings.Contains(shown, value) || strings.Contains(shown, encode(value)) {
			t.Fatal(shown)
		}
	})
}
