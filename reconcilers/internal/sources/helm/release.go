package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	// fewRecords is up to how many records are fetched one by one.
	fewRecords = 4
	// maxRequests bounds the goroutines that wait for the server.
	maxRequests = 32
	// maxUnpacking bounds the memory that oversized records can take at once.
	maxUnpacking = 4
)

// A release is what is known of one Helm release.
type release struct {
	head
	// picked is unset for a release that is read only because it might claim another's marks.
	picked bool
	// record is nil if it was not needed, or could not be read.
	record *record
	// objects carry the release's marks. They are decoded only if it is to be checked.
	objects []*objects.Object
	// generated have no name in the record.
	generated []*objects.Object
	err       error
	// history bounds the earlier revisions that are read, of all the cluster's releases together.
	history *budget
}

// isDue reports whether the release's objects are to be checked.
func (r *release) isDue() bool { return r.picked && r.status != uninstalled && r.err == nil }

// A stock is the releases of one cluster.
type stock struct {
	releases []*release
	// gaps say why some of the releases that were asked for may be missing.
	gaps []error
	// seesAll is set if no record anywhere in the cluster is hidden from us.
	seesAll bool
}

// takeStock finds the picked releases, and all others of the same names.
func takeStock(ctx context.Context, view plan.View, pick plan.Pick) *stock {
	asked := storage{namespace: pick.Namespace}
	if !pick.Others {
		for _, name := range pick.Names {
			asked.names = append(asked.names, path.Base(name))
		}
	}
	// For each list from etcd, the server decodes every old revision. The records
	// therefore come from its cache while their labels are listed, which saves a round trip too.
	var early []*plan.Live
	var fetching parallel.WaitGroup
	query := asked.query(plan.Secret, deployed)
	query.MayBeStale, query.Packed = true, true
	fetching.Go(func() { early, _ = view.List(plan.Guessing(ctx), query) })
	if pick.Namespace != "" && len(asked.names) > 0 {
		// The search for namesakes below is then answered from memory.
		fetching.Go(func() { storage{names: asked.names}.list(plan.Guessing(ctx), view, drivers...) })
	}
	found := asked.search(ctx, view)
	fetching.Wait()
	s := &stock{gaps: found.gaps, seesAll: len(found.gaps) == 0}
	heads := found.heads
	if pick.Namespace != "" && len(heads) > 0 {
		// Records elsewhere only decide what may be written, so a watch need not follow them.
		everywhere := storage{names: namesOf(heads)}.list(plan.Guessing(ctx), view, drivers...)
		s.seesAll = len(everywhere.gaps) == 0
		heads = append(heads, slices.DeleteFunc(everywhere.heads, func(h head) bool { return h.stored.Namespace == pick.Namespace })...)
	}

	namesakes, due, history := map[string]int{}, map[string]bool{}, &budget{}
	for _, h := range heads {
		r := &release{head: h, picked: pick.Takes(h.stored.Namespace, h.name), history: history}
		if r.revision == 0 {
			r.err = fmt.Errorf("%s is no valid record: its label \"version\" is not a number", r.stored)
		}
		s.releases = append(s.releases, r)
		namesakes[r.name]++
		due[r.name] = due[r.name] || r.picked && r.err == nil
	}
	load(plan.Guessing(ctx), view, early, slices.DeleteFunc(slices.Clone(s.releases), func(r *release) bool {
		mayBeRival := due[r.name] && namesakes[r.name] > 1 && r.status != uninstalled && r.err == nil
		return !r.isDue() && !mayBeRival
	}))
	// Otherwise, whoever fills the budget could hide a rival of a forged record.
	if slices.ContainsFunc(s.releases, func(r *release) bool { return namesakes[r.name] > 1 && errors.Is(r.err, errOverBudget) }) {
		s.seesAll = false
	}
	return s
}

func namesOf(heads []head) []string {
	names := make([]string, len(heads))
	for i, h := range heads {
		names[i] = h.name
	}
	return names
}

// load reads the releases' records, and keeps each failure to its own release.
func load(ctx context.Context, view plan.View, early []*plan.Live, releases []*release) {
	batch := fetchDeployed(ctx, view, early, releases)
	type fetched struct {
		*release
		payload
		isGone bool
	}
	records := make([]fetched, len(releases))
	parallel.Each(len(releases), maxRequests, func(i int) {
		r, stored := fetched{release: releases[i]}, batch[releases[i].stored]
		if stored == nil {
			stored, r.err = view.Get(ctx, r.stored.Kind, r.stored.Namespace, r.stored.Name)
		}
		if r.isGone = stored == nil; !r.isGone {
			var err error
			r.payload, err = payloadOf(stored)
			r.err = recordError(r.stored, err)
		}
		records[i] = r
	})
	// The smallest come first, so that the releases which pass the limits are the ones that fail.
	slices.SortStableFunc(records, func(a, b fetched) int { return cmp.Compare(a.size, b.size) })
	all := &budget{}
	parallel.Each(len(records), min(runtime.GOMAXPROCS(0), maxUnpacking), func(i int) {
		switch r := records[i]; {
		case r.err != nil:
		case ctx.Err() != nil:
			r.err = context.Cause(ctx)
		case r.isGone:
			r.status = uninstalled
		default:
			r.err = recordError(r.stored, r.decode(r.payload, all))
		}
	})
}

// fetchDeployed lists the records that early lacks or has in another version, where that saves
// requests. What a list fails to bring is fetched by itself, which also tells whose failure it is.
func fetchDeployed(ctx context.Context, view plan.View, early []*plan.Live, releases []*release) map[plan.Ref]*plan.Live {
	batch := map[plan.Ref]*plan.Live{}
	for _, stored := range early {
		batch[plan.Secret.On(plan.User, stored.GetNamespace(), stored.GetName())] = stored
	}
	for _, r := range releases {
		if batch[r.stored].Text("metadata", "resourceVersion") != r.resourceVersion {
			delete(batch, r.stored)
		}
	}
	for _, driver := range drivers {
		var heads []head
		for _, r := range releases {
			if r.stored.Kind == driver && r.status == deployed && batch[r.stored] == nil {
				heads = append(heads, r.head)
			}
		}
		if len(heads) <= fewRecords {
			continue
		}
		wanted := storage{namespace: heads[0].stored.Namespace, names: namesOf(heads)}
		if slices.ContainsFunc(heads, func(h head) bool { return h.stored.Namespace != wanted.namespace }) {
			wanted.namespace = ""
		}
		records, _ := view.List(ctx, wanted.query(driver, deployed))
		for _, stored := range records {
			batch[driver.On(plan.User, stored.GetNamespace(), stored.GetName())] = stored
		}
	}
	return batch
}

func (r *release) decode(stored payload, all *budget) (err error) {
	if r.record, err = all.decode(r.stored, stored); err != nil {
		return err
	}
	manifest := r.record.Manifest
	r.record.Manifest = ""
	// Rivals are found by the label, so a record must not be able to go by another name.
	if r.record.Name != r.name || r.record.Revision != r.revision || r.stored.Name != recordPrefix+r.name+".v"+strconv.Itoa(r.revision) {
		return errors.New("its name, its labels and its content do not agree on the release and the revision")
	}
	if r.status == deployed {
		r.status = r.record.Info.Status
	}
	if !r.isDue() {
		return nil
	}
	if r.objects, r.generated, err = decodeManifest(manifest); err != nil {
		return err
	}
	r.markAll(r.objects)
	return nil
}

func (r *release) markAll(manifests []*objects.Object) {
	for _, o := range manifests {
		o.Body = r.marks().Mark(o.Body)
	}
}
