package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A guard keeps whoever can write a record from borrowing our rights through it.
type guard struct {
	pick    plan.Pick
	seesAll bool
	// claims holds the releases that give their objects the same marks.
	claims map[deployers.Release][]*release
	// namesakes counts the picked releases of each name.
	namesakes map[string]int
}

func newGuard(s *stock, pick plan.Pick) *guard {
	g := &guard{pick: pick, seesAll: s.seesAll, claims: map[deployers.Release][]*release{}, namesakes: map[string]int{}}
	for _, r := range s.releases {
		if r.status == uninstalled {
			continue
		}
		g.claims[r.marks()] = append(g.claims[r.marks()], r)
		if r.picked {
			g.namesakes[r.name]++
		}
	}
	return g
}

// rivalry says why none of a release's objects is written, if another record claims its marks.
func (g *guard) rivalry(r *release) string {
	rivals := g.claims[r.marks()]
	if len(rivals) < 2 {
		return ""
	}
	records := make([]string, len(rivals))
	for i, rival := range rivals {
		records[i] = rival.stored.String()
	}
	return fmt.Sprintf("%s each claim to be the release %s; one may be forged, so none is repaired from", strings.Join(records, " and "), r.marks())
}

// trust is how far one release's record is believed.
type trust struct {
	*draft
	// vouched is set if the user has named this very release.
	vouched bool
	// seesAll is set if a rival record could not have gone unseen.
	seesAll bool
}

// trustIn does not let a forged record profit from having the name that the user gave.
func (g *guard) trustIn(d *draft) trust {
	vouched := slices.Contains(g.pick.Names, d.String()) || slices.Contains(g.pick.Names, d.name) && g.namesakes[d.name] == 1
	return trust{d, vouched, g.seesAll}
}

// provenance is what the rules of package holds go by.
func (t trust) provenance() *plan.Provenance {
	p := &plan.Provenance{
		Name: Name + "/" + t.String(), Named: t.vouched, Recorded: t.created, Hooks: t.hookRuns,
		StoredByHand: slices.ContainsFunc(t.writers(), owners.Roles{}.ByHand),
	}
	for i, earlier := range t.earlier {
		if earlier.status == uninstalled {
			p.Revised, p.Superseded = nil, 0
			break
		}
		if p.Superseded == i && earlier.status == superseded && earlier.number == t.revision-i-1 {
			p.Superseded++
		}
		p.Revised = append(p.Revised, earlier.created)
	}
	return p
}

// hold is why an object must not be written, as far as that depends on the release. Package holds has the rules for all records.
func (t trust) hold(o objects.Placed, live *plan.Live) plan.Hold {
	if refusal := t.refusal(o, live); refusal != "" {
		return plan.Refusal(refusal)
	}
	if doubt := t.doubt(o, live); doubt != "" && !t.vouched {
		return plan.Untrusted(doubt, Name+"/"+t.String())
	}
	return plan.Hold{}
}

// refusal is why an object is not written even from a release that the user has named; empty if it may be.
func (t trust) refusal(o objects.Placed, live *plan.Live) string {
	switch {
	case (o.Ref.Kind == plan.Secret || o.Ref.Kind == plan.ConfigMap) && strings.HasPrefix(o.Name, recordPrefix):
		return "it is the record of a release, which only Helm writes"
	case t.isHookInPlace(o, live):
		return ""
	case live != nil && deployers.ReleaseOf(live) == deployers.Release{}:
		return fmt.Sprintf("it does not carry the marks of the release, so nothing proves that it is the release's; if it is, annotate it with %s=%s and %s=%s",
			deployers.ReleaseNameKey, t.marks().Name, deployers.ReleaseNamespaceKey, t.marks().Namespace)
	case live != nil && deployers.ReleaseOf(live) != t.marks():
		return fmt.Sprintf("it carries the marks of another release, %s", deployers.ReleaseOf(live))
	case live == nil && t.sharedWith[objects.Identify(o.Ref)] != nil:
		return "it is also listed by the release " + strings.Join(t.sharedWith[objects.Identify(o.Ref)], ", ") + ", and nothing tells whose it was"
	default:
		return ""
	}
}

// isHookInPlace reports whether a live object is the hook that has replaced one of the release's.
func (t trust) isHookInPlace(o objects.Placed, live *plan.Live) bool {
	return live != nil && t.replacements[objects.Identify(o.Ref)] != nil && deployers.IsHook(live.Object) && deployers.ReleaseOf(live) == deployers.Release{}
}

// doubt is why the record's word is not enough for a write.
func (t trust) doubt(o objects.Placed, live *plan.Live) string {
	outside := o.Ref.Namespace != t.stored.Namespace
	switch {
	case t.stored.Namespace != t.record.Namespace && !t.rules.storedByFlux:
		// Objects can outlive their release with its marks on them, for anybody's record to claim.
		return fmt.Sprintf("the record is stored in the namespace %s, but its release is in %s", t.stored.Namespace, t.record.Namespace)
	case t.isHookInPlace(o, live):
		return "a hook has made it, so it does not carry the marks of the release"
	case live == nil && outside:
		return "it lies outside the namespace in which the release is recorded"
	case outside && !t.seesAll:
		return "it lies outside the namespace in which the release is recorded, and the records in others cannot all be read"
	default:
		return ""
	}
}

// settleSharedObjects leaves each object with one release. Two list it after
// "--take-ownership", and its marks then name the one that took it.
func settleSharedObjects(ctx context.Context, view plan.View, drafts []*draft) {
	claims := map[objects.Identity][]*draft{}
	for _, d := range drafts {
		for _, o := range d.placed {
			claims[objects.Identify(o.Ref)] = append(claims[objects.Identify(o.Ref)], d)
		}
	}
	var shared []plan.Ref
	for _, d := range drafts {
		for _, o := range d.placed {
			if claimants := claims[objects.Identify(o.Ref)]; len(claimants) > 1 && claimants[0] == d {
				shared = append(shared, o.Ref)
			}
		}
	}
	lives := make([]*plan.Live, len(shared))
	parallel.Each(len(shared), maxRequests, func(i int) {
		// The engine reads the object too, and reports any failure.
		lives[i], _ = view.Get(ctx, shared[i].Kind, shared[i].Namespace, shared[i].Name)
	})
	owners := map[objects.Identity]*draft{}
	for i, ref := range shared {
		owners[objects.Identify(ref)] = award(ref, lives[i], claims[objects.Identify(ref)])
	}
	for _, d := range drafts {
		d.placed = slices.DeleteFunc(d.placed, func(o objects.Placed) bool {
			owner := owners[objects.Identify(o.Ref)]
			return owner != nil && owner != d
		})
	}
}

// award picks the release under which an object is reported, and tells the others.
func award(ref plan.Ref, live *plan.Live, claimants []*draft) *draft {
	// Of two records with the same marks, the one in the release's own namespace is the likelier.
	rank := func(d *draft) (n int) {
		if live != nil && deployers.ReleaseOf(live) == d.marks() {
			n += 2
		}
		if d.stored.Namespace == d.record.Namespace {
			n++
		}
		return n
	}
	owner := slices.MaxFunc(claimants, func(a, b *draft) int { return rank(a) - rank(b) })
	for _, d := range claimants {
		if d != owner {
			owner.sharedWith[objects.Identify(ref)] = append(owner.sharedWith[objects.Identify(ref)], d.String())
			d.warnings = append(d.warnings, report.Warning{
				ID: "SharedObject", Level: report.LevelInfo,
				Message: fmt.Sprintf("%s is listed by the releases %s and %s, and is checked against the first", ref, owner.release, d.release),
			})
		}
	}
	return owner
}
