package capi

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// withoutMachines is a management cluster with one Cluster, whose Machines cannot be listed.
type withoutMachines struct {
	plan.View
	err error
}

func (v withoutMachines) List(_ context.Context, query plan.Query) ([]*plan.Live, error) {
	if query.Kind == V1beta1.Machines() {
		return nil, v.err
	}
	return []*plan.Live{plan.NewLive(plan.Body{"metadata": plan.Body{"namespace": "fleet", "name": "prod"}})}, nil
}

func TestAVersionIsBlankOnlyForWantOfARight(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))
	if clusters, err := (Finder{}).list(t.Context(), withoutMachines{err: forbidden}, V1beta1); err != nil || len(clusters) != 1 {
		t.Errorf("without the right: got %v and %v, want the cluster", clusters, err)
	}
	failure := apierrors.NewInternalError(errors.New("etcd is down"))
	if _, err := (Finder{}).list(t.Context(), withoutMachines{err: failure}, V1beta1); !errors.Is(err, failure) {
		t.Errorf("got %v, want the failure", err)
	}
}
