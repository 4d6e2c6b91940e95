package read

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Stream comes before Load. It scans for the named objects, and tells arrived
// of those in each page, which Get then answers from memory.
func (s *Server) Stream(ctx context.Context, kind plan.Kind, names []kube.Name, selector string, arrived func([]kube.Name)) {
	s.Scan(ctx, kind, names, selector, func(page []*plan.Live) {
		met := make([]kube.Name, len(page))
		for i, object := range page {
			met[i] = kube.NameOf(object)
			s.objects.set(objectKey{kind, met[i]}, object, nil)
		}
		arrived(met)
	})
}

// Scan lists a kind until it has met those of the named objects that are not in
// memory. It passes them on page by page, and keeps none.
//
// A label selector gets past whatever crowds the kind, such as the many and large
// Secrets in which Helm keeps its history. An object that is not met may only have
// lost the label, so it is left to Load, as all are after a failure.
func (s *Server) Scan(ctx context.Context, kind plan.Kind, names []kube.Name, selector string, arrived func([]*plan.Live)) {
	pending := nameSet{}
	query := plan.Query{Kind: kind, Labels: selector}
	for i, name := range names {
		if !s.Loaded(kind, name) {
			pending[name] = true
		}
		if i == 0 {
			query.Namespace = name.Namespace
		} else if name.Namespace != query.Namespace {
			query.Namespace = ""
		}
	}
	cost := kinds.Of(kind).Listing()
	if kind.Resource == "" || len(pending) <= cost.Few {
		return
	}
	for page := range s.pages(ctx, query, 0, func(name kube.Name) bool { return pending[name] }) {
		for _, object := range page.Objects {
			delete(pending, kube.NameOf(object))
		}
		arrived(page.Objects)
		if len(pending) == 0 || page.Remaining > len(pending)*cost.ItemsPerGet {
			return
		}
	}
}

// Each passes on the objects of a list that keep accepts, some perhaps twice, and holds none.
func (s *Server) Each(ctx context.Context, query plan.Query, keep func(kube.Name) bool, found func(*plan.Live)) error {
	for page, err := range s.pages(ctx, query, 0, keep) {
		if err != nil {
			return err
		}
		for _, object := range page.Objects {
			found(object)
		}
	}
	return nil
}

// Release frees the memory of an object. The next Get reads it again.
func (s *Server) Release(kind plan.Kind, name kube.Name) { s.objects.remove(objectKey{kind, name}) }
