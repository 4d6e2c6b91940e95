package engine

import (
	"context"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// reviewRescues warns of the rescue files that earlier runs left for this
// cluster. A repair also removes those that are no longer needed.
func (p *pass) reviewRescues(ctx context.Context) (warnings []report.Warning) {
	if p.Mode == Render || p.cluster.Paused != "" && !p.IncludePaused {
		return nil
	}
	warn := func(message string) { warnings = append(warnings, report.Warning{ID: "RescueFile", Message: message}) }
	files, errs := p.Rescue.All()
	for _, err := range errs {
		warn(err.Error())
	}
	for _, file := range files {
		// A server that fails is reported by the reads that the pass needs, and the file waits for the next one.
		server := p.servers[file.Server]
		if server == nil || server.Failed() {
			continue
		}
		identity, err := server.Identity(ctx)
		if err != nil || !identity.Matches(file.Identity) {
			continue
		}
		if !file.MayServe(identity) {
			warn(fmt.Sprintf("the rescue file %s is not used: it was saved at another address and certificate authority, so this may be a restored copy of its cluster. "+
				"Reconcile through that address, %s; or, if this is the same cluster and lacks %s, run kubectl create -f on the file", file.Path, file.Identity.Server(), file.Ref))
			continue
		}
		live, err := server.Reload(ctx, file.Kind, nameOf(file.Ref))
		if err != nil {
			warn(fmt.Sprintf("the rescue file %s is not reviewed: %v", file.Path, err))
			continue
		}
		switch obsolete, warning := file.Review(live); {
		case warning != "":
			warn(warning)
		case obsolete && !file.WasSavedAt(identity):
			warn(fmt.Sprintf("the rescue file %s was saved at another address or certificate authority, so this may be a restored copy of its cluster; remove it once %s exists at %s",
				file.Path, file.Ref, file.Identity.Server()))
		case obsolete && p.Mode == Repair:
			file.Remove()
		}
	}
	return warnings
}
