package engine

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// closestRevision judges a modified object by whichever of the forms that it may have is nearest.
func (p *pass) closestRevision(ctx context.Context, o *desired, d judge.Decision) judge.Decision {
	if o.History == nil {
		return d
	}
	for _, form := range o.History.MayBeLive {
		if d.State != report.ObjectModified {
			break
		}
		c := d.Case
		c.Given = form
		if other := p.supply(ctx, o, c, p.judgeOf(o.Ref).Decide); len(other.Changes) < len(d.Changes) {
			d = other
		}
	}
	return d
}

// isClearedByScan reports whether the object is one of the many that a scan accounts for, and has no finding.
func (r *result) isClearedByScan() bool {
	return r.desired.plan.Scan != nil && r.State == report.ObjectInSync && len(r.excuses) == 0
}

// coverage counts the objects that have rows, and those that a scan has cleared. It is nil without a scan.
func (p *pass) coverage(runs []*reconcilerRun, listed []*result) *report.Coverage {
	var coverage report.Coverage
	scanned := false
	for _, run := range runs {
		for _, d := range run.plans {
			if d.Scan != nil {
				scanned, coverage.Audited, coverage.UnreadKinds = true, coverage.Audited+d.Scan.Audited, append(coverage.UnreadKinds, d.Scan.UnreadKinds...)
			}
		}
	}
	if !scanned || p.Focus != nil {
		return nil
	}
	for _, r := range listed {
		if r.desired.plan.Scan != nil {
			coverage.Audited--
		}
		switch {
		case r.Err != nil:
			coverage.Unchecked++
		case r.Unknown != nil:
			coverage.Audited++
		default:
			coverage.Compared++
		}
	}
	return &coverage
}

// reasonOf gives an error its code in the report.
func reasonOf(err error) report.Reason {
	server, ofServer := errors.AsType[*kube.ServerError](err)
	switch {
	case ofServer && server.Unreachable:
		return report.ReasonUnreachable
	case apierrors.IsForbidden(err):
		return report.ReasonForbidden
	case errors.Is(err, judge.ErrUntracked):
		return report.ReasonUntracked
	default:
		return report.ReasonFailed
	}
}
