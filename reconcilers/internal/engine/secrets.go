package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// secrets are the values of a pass's Secrets, as desired and as live. They are
// masked everywhere, since a person may have pasted one into any other object.
type secrets struct {
	values mask.Values
	// unread is set if a Secret could not be read. Any value may then be a copy of one of its own.
	unread   *unreadSecret
	referred *referredSecrets
}

type unreadSecret struct {
	err error
	// selected is set if the Secret has a row, which reports the error.
	selected bool
}

// A secretGatherer keeps what it has gathered for the whole pass, since a repair
// may replace or delete a value that other objects still hold.
type secretGatherer struct {
	collector  *mask.Collector
	references references
	done       map[*reconcilerRun]bool
	latest     secrets
	// gather reads the Secrets of the runs that are known by now. It is called before
	// the first write or masked value, so a pass that has neither reads no Secret for it.
	gather func() secrets
}

func newSecretGatherer() *secretGatherer {
	return &secretGatherer{collector: mask.NewCollector(), references: references{}, done: map[*reconcilerRun]bool{}, gather: func() secrets { return secrets{} }}
}

// expectSecrets names the runs whose Secrets are masked from now on.
func (p *pass) expectSecrets(ctx context.Context, runs func() []*reconcilerRun) {
	g := p.secrets
	g.gather = sync.OnceValue(func() secrets {
		all := runs()
		added := slices.DeleteFunc(slices.Clone(all), func(run *reconcilerRun) bool { return g.done[run] })
		g.add(ctx, added)
		for _, run := range added {
			g.references.addAll(p.referencesIn(ctx, run))
		}
		g.latest.referred = newReferredSecrets(ctx, all, g.references)
		return g.latest
	})
}

func (g *secretGatherer) add(ctx context.Context, runs []*reconcilerRun) {
	batches := map[batch][]*desired{}
	// patched holds the Secrets whose desired values follow from the live ones, as under a SyncSet's patch.
	patched := map[kube.Name][]*desired{}
	var unread *unreadSecret
	// refused holds the Secrets that the user may not get, but perhaps may list.
	refused := map[*read.Server][]types.NamespacedName{}
	addLive := func(secret *desired, live *plan.Live, err error) {
		if apierrors.IsForbidden(err) {
			refused[secret.server] = append(refused[secret.server], types.NamespacedName(nameOf(secret.Ref)))
		}
		if err = read.UnreadSecret(nameOf(secret.Ref), err); err != nil {
			unread = &unreadSecret{err, secret.selected}
		}
		if live == nil {
			return
		}
		g.collector.Add(live.Object)
		for _, o := range patched[kube.NameOf(live)] {
			g.addDesired(o, live)
		}
	}
	for _, run := range runs {
		g.done[run] = true
		names := sync.OnceValue(func() sets.Set[string] { return secretNamesOf(ctx, run) })
		for _, d := range run.plans {
			g.collector.Add(d.Secrets...).AddNamed(d.Values, func(value string) bool { return names().Has(value) })
		}
		for _, o := range run.objects {
			if !o.Policy.IsAuthored() || !kinds.Of(o.Kind).Confidential {
				continue
			}
			if !g.addDesired(o, nil) {
				patched[nameOf(o.Ref)] = append(patched[nameOf(o.Ref)], o)
			}
			if o.server != nil {
				batches[o.batch()] = append(batches[o.batch()], o)
			}
		}
	}
	for b, members := range batches {
		b.each(ctx, members, addLive)
	}
	for server, names := range refused {
		listed, err := server.ReferredSecrets(ctx, plan.SecretNames{Certain: sets.New(names...)})
		if err != nil {
			unread = &unreadSecret{err: err}
		}
		for _, live := range listed {
			g.collector.Add(live.Object)
		}
	}
	g.latest = secrets{values: g.collector.Values(), unread: unread}
}

// addDesired reports whether the Secret has a desired body.
func (g *secretGatherer) addDesired(o *desired, live *plan.Live) bool {
	body := bodyOf(o.Object, live)
	if body != nil {
		g.collector.Add(body, compare.Normalize(o.Object, body, nil))
	}
	return body != nil
}

// bodyOf returns the desired body of an object. It is nil if the reconciler
// fails to give one, which is then the error on the object's own row.
func bodyOf(object *plan.Object, live *plan.Live) (body plan.Body) {
	if object.Want != nil {
		_ = parallel.Recover(func() (err error) {
			body, err = object.Want(live, plan.Minter{})
			return err
		})
	}
	return body
}

// strictMask returns the mask for an object in the given forms, even if the report shows secrets.
func (p *pass) strictMask(o *desired, forms ...plan.Body) *mask.Mask {
	forMessages, _ := p.strictMasks(o, forms)
	return forMessages
}

// strictMasks returns the same mask twice, unless a Secret is unread.
func (p *pass) strictMasks(o *desired, forms []plan.Body) (forMessages, forValues *mask.Mask) {
	values, unread := p.secretValues(o, forms)
	forMessages = mask.New(o.Object, forms...).With(values...)
	if unread == nil {
		return forMessages, forMessages
	}
	hidden := *o.Object
	hidden.Masked = []plan.Path{".*"}
	return forMessages, mask.New(&hidden, forms...).With(values...)
}

// secretValues returns the values that an object may have copies of, and a Secret whose values are not among them.
func (p *pass) secretValues(o *desired, forms []plan.Body) (values []mask.Values, unread *unreadSecret) {
	gathered := p.secrets.gather()
	// The user's own files must render alike whatever the cluster holds.
	if p.Mode != Render || !o.Policy.IsFromFiles() {
		values, unread = gathered.referred.valuesFor(o, forms)
	}
	return append(values, gathered.values), cmp.Or(gathered.unread, unread)
}

// mask is for messages about an object. It is nil, and hides nothing, if secrets are to be shown.
func (p *pass) mask(o *desired, forms ...plan.Body) *mask.Mask {
	if p.ShowSecrets {
		return nil
	}
	return p.strictMask(o, forms...)
}

// valueMask is for the values of an object. It hides them all while a Secret is unread.
func (p *pass) valueMask(o *desired, forms ...plan.Body) *mask.Mask {
	_, forValues := p.masks(o, forms...)
	return forValues
}

// strictValueMask is valueMask even if the report shows secrets.
func (p *pass) strictValueMask(o *desired, forms ...plan.Body) *mask.Mask {
	_, forValues := p.strictMasks(o, forms)
	return forValues
}

// masks returns the results of mask and valueMask for the cost of one.
func (p *pass) masks(o *desired, forms ...plan.Body) (forMessages, forValues *mask.Mask) {
	if p.ShowSecrets {
		return nil, nil
	}
	return p.strictMasks(o, forms)
}

// fullMask hides whatever secrets the object has: live, desired or generated.
func (p *pass) fullMask(r *result) *mask.Mask {
	var body plan.Body
	if r.desired.server != nil {
		body = bodyOf(r.Object, r.Live)
	}
	forms := []plan.Body{r.LiveBody(), body, compare.Normalize(r.Object, body, r.LiveBody())}
	for _, m := range r.mutations {
		forms = append(forms, m.Desired)
	}
	return p.mask(r.desired, forms...)
}

func (p *pass) errorText(r *result, err error) string {
	text := p.fullMask(r).Error(err)
	if r.Source != nil {
		text = r.Source.String() + ": " + text
	}
	return text
}

// spell names a field in a message, without entering a value that is masked whole.
func spell(secrets *mask.Mask, field fieldpath.Path) string {
	return secrets.Path(compare.Outermost(secrets.Paths(), field))
}
