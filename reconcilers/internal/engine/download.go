package engine

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func (f failing) Download(context.Context, plan.PodFile) ([]byte, error) { return nil, f.err }
