package objects

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// FromLastApplied returns the manifest in the text of a last-applied annotation.
func FromLastApplied(text string) (plan.Body, error) {
	var document plan.Body
	// The decoder's error would quote the annotation, which may hold a Secret.
	if json.Unmarshal([]byte(text), &document) != nil {
		return nil, errors.New("its last-applied annotation is not a JSON object")
	}
	decoded, err := FromValues("its last-applied annotation", document)
	if err != nil {
		return nil, err
	}
	if len(decoded) != 1 {
		return nil, errors.New("its last-applied annotation is not one object")
	}
	return decoded[0].Body, nil
}
