package objects

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxLookups bounds the goroutines that wait for the server.
const maxLookups = 32

// The IDs of the warnings that Flux's and Argo CD's sources share.
const (
	// WarningNotCorrected says that a deployer is not undoing drift at present.
	WarningNotCorrected = "DriftNotCorrected"
	// WarningOnlyAudited says why the desired state of some objects is unknown.
	WarningOnlyAudited = "OnlyAudited"
)

// An Inventory is the list of objects in the status of a Flux Kustomization or an
// Argo CD Application. A tenant may be able to write it, so it proves nothing by itself.
type Inventory struct {
	deployers.Owner
	// Entries have no bodies.
	Entries []*Object
	// Marked reports whether a live object names the owner as its own.
	Marked func(*plan.Live) bool
	// Preferred settles a tie with another inventory that lists the same object.
	Preferred bool

	// The rest is filled in by Select.

	// Picked is set if the user asked for the owner, or for some of its objects.
	Picked bool
	// Named is set if the user named this very owner, and so vouches for it.
	Named bool
	// Placed holds the entries that are to be checked under this owner.
	Placed   []Placed
	Warnings []report.Warning
	Err      error
	// Rivalry holds all writes if another owner has as good a claim to the marks of an object.
	Rivalry plan.Hold
}

// ListOwners lists the Kustomizations or Applications of a server, in one namespace
// if RBAC allows no more. A server without the kind has none.
func ListOwners(ctx context.Context, read plan.Reader, server plan.Server, query plan.Query, namespace string) ([]*plan.Live, []report.Warning, error) {
	view, kind := read.On(server), query.Kind
	// Discovery is open to all, while RBAC refuses even the list of a kind that does not exist.
	switch _, err := view.Kind(ctx, kind.APIVersion, kind.Name); {
	case errors.Is(err, plan.ErrNoAPI):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	}
	owners, err := view.List(ctx, query)
	if !apierrors.IsForbidden(err) || namespace == "" {
		return owners, nil, err
	}
	query.Namespace = namespace
	owners, err = view.List(ctx, query)
	partial := plan.RightMissing(server, "list all", kind, "only those in the namespace "+namespace+" are checked")
	partial.Level = report.LevelInfo
	return owners, []report.Warning{partial}, err
}

// Select works out which entries the user asked for, and looks up their kinds on a user cluster.
// A namespace picks the owners in it and, since most are kept in the controller's, the entries in it.
func Select(ctx context.Context, view plan.View, pick plan.Pick, inventories []*Inventory) {
	namesakes := map[string]int{}
	for _, i := range inventories {
		namesakes[i.Name]++
	}
	parallel.Each(len(inventories), maxLookups, func(index int) {
		i := inventories[index]
		entries := i.Entries
		if i.Picked = pick.Takes(i.Namespace, i.Name); !i.Picked {
			if len(pick.Names) > 0 && !pick.Others && !pick.Named(i.Namespace, i.Name) {
				return
			}
			entries = slices.DeleteFunc(slices.Clone(entries), func(o *Object) bool { return o.Namespace != pick.Namespace })
			i.Picked = len(entries) > 0
		}
		// A tenant's owner must not profit from having the name that the user gave.
		i.Named = slices.Contains(pick.Names, i.String()) || slices.Contains(pick.Names, i.Name) && namesakes[i.Name] == 1
		placed, err := Place(ctx, view, entries, "")
		i.Placed, _ = Latest(placed)
		i.Err = errors.Join(i.Err, err)
	})
	settleShared(ctx, view, inventories)
}

// settleShared leaves each object that several inventories list with the one that its marks name.
func settleShared(ctx context.Context, view plan.View, inventories []*Inventory) {
	listers := map[Identity][]*Inventory{}
	for _, i := range inventories {
		for _, entry := range i.Entries {
			id := Identify(entry.Type().On(plan.User, entry.Namespace, entry.Name))
			if !slices.Contains(listers[id], i) {
				listers[id] = append(listers[id], i)
			}
		}
	}
	parallel.Each(len(inventories), maxLookups, func(index int) {
		i := inventories[index]
		i.Placed = slices.DeleteFunc(i.Placed, func(o Placed) bool {
			rivals := listers[Identify(o.Ref)]
			if len(rivals) < 2 {
				return false
			}
			// The engine reads the object too, and reports any failure.
			live, _ := view.Get(plan.Guessing(ctx), o.Ref.Kind, o.Ref.Namespace, o.Name)
			winner := slices.MaxFunc(rivals, func(a, b *Inventory) int { return a.claimTo(live) - b.claimTo(live) })
			isRival := func(other *Inventory) bool {
				return other != i && live != nil && i.Marked(live) && other.Marked(live) && i.Preferred == other.Preferred
			}
			if rival := slices.IndexFunc(rivals, isRival); rival >= 0 && !i.Named {
				i.Rivalry = plan.Refusal(fmt.Sprintf("%s claims the same marks, so one may be forged; name the real one as NAMESPACE/NAME", rivals[rival].Owner))
			}
			if isRival(winner) {
				i.Warnings = append(i.Warnings, report.Warning{
					ID: "RivalRecords", Level: report.LevelError,
					Message: fmt.Sprintf("%s and %s both claim the marks of %s, so one may be forged", winner.Owner, i.Owner, o.Ref),
				})
			} else if winner != i {
				i.Warnings = append(i.Warnings, report.Warning{
					ID: "SharedObject", Level: report.LevelInfo,
					Message: fmt.Sprintf("%s is listed by %s and %s, and counts as the first's", o.Ref, winner.Owner, i.Owner),
				})
			}
			return winner != i
		})
	})
}

func (i *Inventory) claimTo(live *plan.Live) (strength int) {
	if live != nil && i.Marked(live) {
		strength += 4
	}
	if i.Preferred {
		strength += 2
	}
	if i.Picked {
		strength++
	}
	return strength
}

// UnlessNamed holds a write, for a reason, until the user names the owner to a source.
func (i *Inventory) UnlessNamed(source string, reason report.Reason, why string) plan.Hold {
	if i.Named {
		return plan.Hold{}
	}
	return plan.Hold{Reason: reason, Message: plan.Untrusted(why, i.Provenance(source).Name).Message}
}

// Provenance says that objects are desired by the owner, which a source has found.
func (i *Inventory) Provenance(source string) *plan.Provenance {
	return &plan.Provenance{Name: source + "/" + i.String(), Named: i.Named}
}

// NameSome lists the first few of some things, and counts the rest.
func NameSome(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Elsewhere returns the plans of the owners whose objects are in a cluster that the run does not reach.
// To whoever asks for their source, each is an error. A check of this whole cluster lacks nothing without them.
func Elsewhere(pick plan.Pick, kind plan.Kind, owners []deployers.Owner, why string) (plans []plan.Plan) {
	if pick.Implied && len(owners) > 0 {
		var names []string
		for _, owner := range owners {
			names = append(names, owner.String())
		}
		message := fmt.Sprintf("the %s %s is not checked: %s", kind.Name, NameSome(names), why)
		return []plan.Plan{{Warnings: []report.Warning{{ID: "OtherCluster", Level: report.LevelInfo, Message: message}}}}
	}
	for _, owner := range owners {
		p := plan.Plan{Source: &report.Source{Name: owner.String()}, Err: errors.New("it is not checked: " + why)}
		if !pick.Named(owner.Namespace, owner.Name) {
			p.About = kind.On(plan.User, owner.Namespace, owner.Name)
			p.Err = fmt.Errorf("%w; an ignore rule for the %s leaves it out", p.Err, kind.Name)
		}
		plans = append(plans, p)
	}
	return plans
}
