package resourcesets

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/document"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// shortestValue is the length under which Cluster API fails to read a value, by a fault of its own.
const shortestValue = 32

// A source is a ConfigMap or a Secret whose values are manifests.
type source struct {
	ref plan.Ref
	// keys is in the order in which the values are applied.
	keys   []string
	values map[string][]byte
}

func newSource(ref plan.Ref, live *plan.Live) *source {
	s := &source{ref: ref, values: map[string][]byte{}}
	if ref.Kind == plan.Secret {
		s.values = live.SecretData()
	} else {
		for key := range plan.MapAt(live.Field("data")) {
			s.values[key] = []byte(live.Text("data", key))
		}
	}
	s.keys = slices.Sorted(maps.Keys(s.values))
	return s
}

// hash must equal Cluster API's. It is only ever compared, since that of a Secret could be guessed against.
func (s *source) hash() string {
	sum := sha256.New()
	for _, key := range s.keys {
		sum.Write(s.values[key])
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// shortKey returns a key whose value Cluster API rejects; empty if there is none.
func (s *source) shortKey() string {
	for _, key := range s.keys {
		if len(s.values[key]) < shortestValue {
			return key
		}
	}
	return ""
}

// decode returns the source's objects, and the faults of those that fail by
// themselves. After an error, nothing of the source is applied.
func (s *source) decode() (decoded []*objects.Object, faults []error, _ error) {
	if len(s.keys) == 0 {
		return nil, nil, fmt.Errorf("%s has no data", s.ref)
	}
	for _, key := range s.keys {
		name := fmt.Sprintf("%s, key %s", s.ref, key)
		documents, err := documentsOf(s.values[key])
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, value := range documents {
			if objects.Text(value, "kind") == "" {
				return nil, nil, fmt.Errorf("%s: a document is not a Kubernetes object with a kind", name)
			}
			if _, hasItems := objects.Field(value, "items").([]any); objects.Text(value, "kind") == "List" || hasItems && objects.Text(value, "metadata", "name") == "" {
				faults = append(faults, fmt.Errorf("%s: Cluster API does not unpack a List", name))
				continue
			}
			object, err := objects.FromValues(name, value)
			if decoded = append(decoded, object...); err != nil {
				faults = append(faults, err)
			}
		}
	}
	return decoded, faults, nil
}

// documentsOf has errors that quote nothing of the value.
func documentsOf(value []byte) (values []any, _ error) {
	if bytes.HasPrefix(bytes.TrimSpace(value), []byte("[")) {
		if utiljson.Unmarshal(value, &values) != nil {
			return nil, errors.New("it starts with [ but is not a JSON array")
		}
		return values, nil
	}
	decoder := document.Decoder{LastKeyWins: true}
	for _, text := range document.Split(value) {
		documents, faults := decoder.Decode(text)
		if len(faults) > 0 {
			return nil, fmt.Errorf("line %d: %s", faults[0].Line, faults[0].Cause)
		}
		for _, d := range documents {
			if d.Value != nil {
				values = append(values, d.Value)
			}
		}
	}
	return values, nil
}

// everyValue covers all of an object but what names it, so that its keys still show.
func everyValue(body plan.Body) []plan.Path {
	paths := []plan.Path{".metadata.labels.*", ".metadata.annotations.*", ".metadata.finalizers", ".metadata.ownerReferences", ".spec.*", ".data.*"}
	for name, value := range body {
		if slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) {
			continue
		}
		path := "[" + strconv.Quote(name) + "]"
		if plan.MapAt(value) != nil {
			path += ".*"
		}
		paths = append(paths, path)
	}
	return paths
}
