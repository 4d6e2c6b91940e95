package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// ValuesOf returns the values that a release was given, and its chart's
// defaults. A record does not hold the defaults of subcharts. Nothing is masked.
func ValuesOf(ctx context.Context, view plan.View, namespace, name string, revision int) (given, defaults plan.Body, err error) {
	histories, err := Histories(ctx, view, namespace)
	i := slices.IndexFunc(histories, func(h History) bool { return h.Name == name })
	if i < 0 {
		return nil, nil, errors.Join(err, fmt.Errorf("the Helm release %s/%s is gone", namespace, name))
	}
	stored, err := histories[i].fetch(ctx, view, revision)
	if err != nil {
		return nil, nil, err
	}
	packed, err := payloadOf(stored)
	if err != nil {
		return nil, nil, err
	}
	data, err := packed.unpack(new([]byte))
	if err != nil {
		return nil, nil, err
	}
	var content struct {
		Config plan.Body `json:"config"`
		Chart  struct {
			Values plan.Body `json:"values"`
		} `json:"chart"`
	}
	if json.Unmarshal(data, &content) != nil {
		return nil, nil, errors.New("the release's values are no map")
	}
	return content.Config, content.Chart.Values, nil
}
