package protobuf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	serializer "k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"
)

func encode(t *testing.T, object runtime.Object) []byte {
	t.Helper()
	var answer bytes.Buffer
	if err := serializer.NewSerializer(nil, nil).Encode(object, &answer); err != nil {
		t.Fatal(err)
	}
	return answer.Bytes()
}

// randomDefinition fills every field of the type now and then, so a field that a later version of it gains is covered too.
func randomDefinition(seed int64) *apiextensionsv1.CustomResourceDefinition {
	filler := randfill.NewWithSeed(seed).NilChance(0.5).NumElements(0, 2).MaxDepth(10).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(text *string, c randfill.Continue) { *text = []string{"", "a", "é\n\"<"}[c.Intn(3)] },
		func(number *float64, c randfill.Continue) { *number = []float64{0, -3, 0.1, 1 << 62, 1e30}[c.Intn(5)] },
		func(number *int32, c randfill.Continue) { *number = int32(c.Intn(3) - 1) },
		func(moment *metav1.Time, c randfill.Continue) {
			*moment = []metav1.Time{{}, {Time: time.Unix(1e9, 5)}}[c.Intn(2)]
		},
		func(value *apiextensionsv1.JSON, c randfill.Continue) {
			value.Raw = []byte([]string{``, `null`, `""`, `1.5`, `7`, `{"a":[false]}`}[c.Intn(6)])
		},
		func(value *metav1.FieldsV1, _ randfill.Continue) { _ = value.UnmarshalJSON([]byte(`{"f:spec":{}}`)) },
	)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	filler.Fill(crd)
	crd.Name = fmt.Sprint("crd-", seed)
	return crd
}

func TestProtobufGivesWhatJSONGives(t *testing.T) {
	// Protobuf cannot tell a list that is empty from one that is null or absent.
	noLists := cmpopts.IgnoreMapEntries(func(name string, value any) bool {
		items, isList := value.([]any)
		return value == nil || isList && len(items) == 0 && slices.Contains([]string{"versions", "conditions", "storedVersions", "conversionReviewVersions"}, name)
	})
	for seed := range int64(300) {
		crd := randomDefinition(seed)
		text, err := json.Marshal(crd)
		var want map[string]any
		if err := errors.Join(err, json.Unmarshal(text, &want)); err != nil {
			t.Fatal(err)
		}
		got, err := Definition.Object(encode(t, crd))
		if diff := cmp.Diff(want, got, noLists); err != nil || diff != "" {
			t.Fatalf("seed %d: %v %s", seed, err, diff)
		}
	}
}

func TestSecretsAreListedAsInJSON(t *testing.T) {
	secret := corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", Labels: map[string]string{"owner": "helm"}},
		Type:       "helm.sh/release.v1", Immutable: new(false), Data: map[string][]byte{"release": {0, 0xff, 'a'}, "empty": {}},
	}
	elsewhere := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "app"}}
	text, err := json.Marshal(secret)
	var want map[string]any
	if err := errors.Join(err, json.Unmarshal(text, &want)); err != nil {
		t.Fatal(err)
	}
	list := &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []corev1.Secret{elsewhere, secret}}
	_, got, err := Secret.List(encode(t, list), func(namespace, _ string) bool { return namespace == "shop" })
	if diff := cmp.Diff([]map[string]any{want}, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestAListIsReadWholeOrNotAtAll(t *testing.T) {
	list := &apiextensionsv1.CustomResourceDefinitionList{ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "next"}}
	for _, name := range []string{"a", "b", "c"} {
		list.Items = append(list.Items, apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	answer, notB := encode(t, list), func(_, name string) bool { return name != "b" }
	if metadata, items, err := Definition.List(answer, notB); err != nil || metadata.Continue != "next" || len(items) != 2 {
		t.Fatalf("got %v, %v and %v", metadata, items, err)
	}
	for length := len(magic); length < len(answer); length++ {
		if _, items, err := Definition.List(answer[:length], notB); err == nil && len(items) != 2 {
			t.Errorf("%d of %d bytes pass, with %d items", length, len(answer), len(items))
		}
	}
}

func TestAFieldThatOurTypesLackIsNeverDropped(t *testing.T) {
	// nest returns a message with a field 99, at a path of field numbers.
	nest := func(path ...protowire.Number) []byte {
		message := protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 0)
		for _, number := range slices.Backward(path) {
			message = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), message)
		}
		return append([]byte(magic), message...)
	}
	const spec, versions, schema, root, items = 2, 7, 4, 1, 24
	path := []protowire.Number{envelopeMessage, spec, versions, schema, root, items, 1}
	for depth := range path {
		answer := nest(path[:depth+1]...)
		if got, err := Definition.Object(answer); !errors.Is(err, ErrUnreadable) {
			t.Errorf("at depth %d, got %v and %v", depth, got, err)
		}
	}
}
