package inputs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/holds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// setHolds tells an engine which holds the user has lifted, and what the others go by.
func (o *Options) setHolds(e *engine.Engine) error {
	for _, name := range o.Allow {
		switch reason := report.Reason(name); {
		case slices.Contains(holds.Allowable, reason):
			e.Allow = append(e.Allow, reason)
		case reason == report.ReasonPaused:
			return errors.New("--allow: that hold is lifted by --include-paused")
		case reason == report.ReasonAccess:
			return errors.New("--allow: that hold is lifted only by naming the record, as in --from helm/NAMESPACE/NAME")
		default:
			return fmt.Errorf("--allow: %q is none of %q", name, holds.Allowable)
		}
	}
	if e.ReadRelease = helm.ObjectsOf; o.Journal != nil {
		e.CanKeepSecrets, e.JournalKeepsSecrets = repairs.SecretKeeper(o.Journal), repairs.KeepsSecrets(o.Journal)
	}
	if o.RescueDir != "" || o.RequireRescue {
		e.CanRescue = e.Rescue.CheckWritable
	}
	return nil
}
