package engine

import (
	"context"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// recordedForm returns an object as its Helm release has it; nil if no release does. Where the record
// cannot be read the body is empty, so that nothing which files add passes for the release's.
func (p *pass) recordedForm(ctx context.Context, o *desired, live *plan.Live) plan.Body {
	release := deployers.ReleaseOf(live)
	if p.ReadRelease == nil || release == (deployers.Release{}) {
		return nil
	}
	read, _ := p.releases.LoadOrStore(release, sync.OnceValues(func() (map[identity]plan.Body, error) {
		// No plan depends on this read, so watch mode need not follow it.
		bodies, err := p.ReadRelease(plan.Guessing(ctx), p.reads.View(o.server), release)
		byIdentity := make(map[identity]plan.Body, len(bodies))
		for ref, body := range bodies {
			byIdentity[identify(ref, false)] = body
		}
		return byIdentity, err
	}))
	bodies, err := read.(func() (map[identity]plan.Body, error))()
	if err != nil {
		return plan.Body{}
	}
	if body := bodies[identify(o.Ref, false)]; body != nil {
		return compare.Normalize(o.Object, body, live.Object)
	}
	return nil
}
