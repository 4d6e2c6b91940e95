package engine

import (
	"context"
	"slices"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func (w *wish) mask(forms ...plan.Body) *mask.Mask {
	return mask.New(w.Object, forms...).With(w.job.secrets())
}

func (w *wish) isAuthoredSecret() bool { return w.Policy.IsAuthored() && kinds.Of(w.Kind).Confidential }

// secretValues gathers the authored Secrets of all jobs of a pass, as
// wanted and as live, since a person may have pasted one into any other object.
func (j *job) secretValues(ctx context.Context) mask.Values {
	values := mask.NewCollector()
	names := map[batch][]kube.Name{}
	sources := append(slices.Clip(j.earlier), j)
	if slices.ContainsFunc(selected(j), func(w *wish) bool { return w.Policy.IsAuthored() }) {
		sources = append(sources, j.later()...)
	}
	for _, source := range sources {
		<-source.drafted
		for _, d := range source.drafts {
			values.Add(d.Secrets...)
		}
		for _, w := range source.wishes {
			if !w.isAuthoredSecret() {
				continue
			}
			if want := wantedOf(w.Object, nil); want != nil {
				values.Add(want, compare.Normalize(w.Object, want, nil))
			}
			if w.server != nil {
				names[w.batch()] = append(names[w.batch()], nameOf(w.Ref))
			}
		}
		// This repair may have replaced or deleted a value that other objects still hold.
		for _, r := range source.written.results {
			if r.wish.isAuthoredSecret() && r.Live != nil {
				values.Add(r.Live.Object)
			}
		}
	}
	for secrets, names := range names {
		secrets.visit(ctx, names, func(live *plan.Live) { values.Add(live.Object) })
	}
	return values.Values()
}

// visit passes on each of the named objects that can be read. Any error is reported on the object's own row.
func (b batch) visit(ctx context.Context, names []kube.Name, found func(*plan.Live)) {
	if b.guest && len(names) >= manyWishes {
		met := map[kube.Name]bool{}
		b.server.Scan(ctx, b.kind, names, b.labels, func(page []*plan.Live) {
			for _, live := range page {
				met[kube.NameOf(live)] = true
				found(live)
			}
		})
		names = slices.DeleteFunc(names, func(name kube.Name) bool { return met[name] })
	}
	b.load(ctx, names)
	for _, name := range names {
		if live, _ := b.server.Get(ctx, b.kind, name); live != nil {
			found(live)
		}
	}
}

// wantedOf returns what is wanted of an object, in order to mask it. Where that
// fails it is nil, and there are no values to hide.
func wantedOf(object *plan.Object, live *plan.Live) (want plan.Body) {
	if object.Want != nil {
		_ = parallel.Recover(func() (err error) {
			want, err = object.Want(live, plan.Minter{})
			return err
		})
	}
	return want
}

// fullMask hides whatever secrets the object has: live, wanted or generated.
func (r *result) fullMask() *mask.Mask {
	var want plan.Body
	if r.wish.server != nil {
		want = wantedOf(r.Object, r.Live)
	}
	forms := []plan.Body{r.LiveBody(), want, compare.Normalize(r.Object, want, r.LiveBody())}
	for _, m := range r.mutations {
		forms = append(forms, m.Desired)
	}
	return r.Mask(forms...)
}

func (r *result) errorText(err error) string {
	text := r.fullMask().Error(err)
	if r.Source != nil {
		text = r.Source.String() + ": " + text
	}
	return text
}
