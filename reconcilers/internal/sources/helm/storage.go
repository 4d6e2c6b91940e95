package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Helm stores each revision of a release in a Secret or, if told to, a ConfigMap.
var drivers = []plan.Kind{plan.Secret, plan.ConfigMap}

const (
	recordPrefix = "sh.helm.release.v1."

	deployed       = "deployed"
	superseded     = "superseded"
	pendingInstall = "pending-install"
	uninstalling   = "uninstalling"
	uninstalled    = "uninstalled"
)

// maxSelectedNames keeps a selector within what proxies accept of a URL.
const maxSelectedNames = 50

// A revision is one of a release's earlier records, as its labels describe it.
type revision struct {
	stored  plan.Ref
	number  int
	status  string
	created time.Time
}

// A head is the highest revision of a release, as its labels describe it.
type head struct {
	// stored is the Secret or ConfigMap.
	stored          plan.Ref
	resourceVersion string
	name, status    string
	// revision is zero if the label is not a number.
	revision int
	// managedFields tell which program wrote the record.
	managedFields []byte
	created       time.Time
	// earlier are the other revisions, the newest first.
	earlier []revision
	// neighbours counts the listed records of other releases in its namespace.
	neighbours int
}

func (h head) String() string { return h.stored.Namespace + "/" + h.name }

// A storage is the records of one namespace or of some releases. Its zero value is all records.
type storage struct {
	namespace string
	names     []string
}

// query selects the records of one driver, in any state if status is empty.
func (s storage) query(driver plan.Kind, status string) plan.Query {
	query := plan.Query{Kind: driver, Namespace: s.namespace, Labels: "owner=helm"}
	if driver == plan.Secret {
		query.Fields = "type=" + deployers.HelmRecordType
	}
	if status != "" {
		query.Labels += ",status=" + status
	}
	unfit := func(name string) bool { return name == "" || len(validation.IsValidLabelValue(name)) > 0 }
	if names := slices.Compact(slices.Sorted(slices.Values(s.names))); len(names) > 0 && len(names) <= maxSelectedNames && !slices.ContainsFunc(names, unfit) {
		query.Labels += ",name in (" + strings.Join(names, ",") + ")"
	}
	return query
}

// A listing is the releases in a storage, and why there may be more.
type listing struct {
	heads []head
	gaps  []error
}

// list reads the labels of every revision. Selecting the deployed ones would not
// do, since a failed upgrade leaves the revision before it deployed.
func (s storage) list(ctx context.Context, view plan.View, among ...plan.Kind) listing {
	parts := make([]listing, len(among))
	var listings parallel.WaitGroup
	for i, driver := range among {
		listings.Go(func() {
			query := s.query(driver, "")
			query.MetadataOnly = true
			revisions, err := view.List(ctx, query)
			if parts[i].heads = highest(driver, revisions); err != nil {
				parts[i].gaps = []error{err}
			}
		})
	}
	listings.Wait()
	return join(parts)
}

func join(parts []listing) listing {
	var all listing
	for _, part := range parts {
		all.heads, all.gaps = append(all.heads, part.heads...), append(all.gaps, part.gaps...)
	}
	slices.SortStableFunc(all.heads, func(a, b head) int {
		return cmp.Or(cmp.Compare(a.stored.Namespace, b.stored.Namespace), cmp.Compare(a.name, b.name))
	})
	return all
}

func highest(driver plan.Kind, revisions []*plan.Live) []head {
	heads, all := map[[2]string]head{}, map[[2]string][]revision{}
	inNamespace := map[string]int{}
	for _, stored := range revisions {
		if !strings.HasPrefix(stored.GetName(), recordPrefix) {
			continue
		}
		label := func(key string) string { return stored.Text("metadata", "labels", key) }
		h := head{
			stored: driver.On(plan.User, stored.GetNamespace(), stored.GetName()), resourceVersion: stored.GetResourceVersion(),
			name: cmp.Or(label("name"), stored.GetName()), status: label("status"), managedFields: stored.ManagedFields,
			created: stored.GetCreationTimestamp().Time,
		}
		if number, err := strconv.Atoi(label("version")); err == nil && number > 0 {
			h.revision = number
		}
		// A revision without a number may be the highest, so it stands for the release and fails it.
		key := [2]string{h.stored.Namespace, h.name}
		last, known := heads[key]
		if isHigher := last.revision != 0 && h.revision > last.revision; !known || h.revision == 0 || isHigher {
			heads[key] = h
		}
		all[key] = append(all[key], revision{h.stored, h.revision, h.status, h.created})
		inNamespace[h.stored.Namespace]++
	}
	found := make([]head, 0, len(heads))
	for key, h := range heads {
		slices.SortFunc(all[key], func(a, b revision) int { return b.number - a.number })
		h.earlier, h.neighbours = all[key][1:], inNamespace[h.stored.Namespace]-len(all[key])
		found = append(found, h)
	}
	return found
}

// search lists what our rights allow, and says what they do not.
func (s storage) search(ctx context.Context, view plan.View) listing {
	parts := make([]listing, len(drivers))
	var searches parallel.WaitGroup
	for i, driver := range drivers {
		searches.Go(func() {
			parts[i] = s.list(ctx, view, driver)
			if gaps := parts[i].gaps; s.namespace == "" && len(gaps) > 0 && apierrors.IsForbidden(gaps[0]) {
				parts[i] = s.listEachNamespace(ctx, view, driver, gaps[0])
			}
		})
	}
	searches.Wait()
	return join(parts)
}

// listEachNamespace is for a user who may read records in some namespaces only.
func (s storage) listEachNamespace(ctx context.Context, view plan.View, driver plan.Kind, denial error) listing {
	// If this fails too, the denial says enough.
	namespaces, _ := view.List(ctx, plan.Query{Kind: plan.Namespace, MetadataOnly: true})
	parts := make([]listing, len(namespaces))
	parallel.Each(len(parts), maxRequests, func(i int) {
		parts[i] = storage{namespaces[i].GetName(), s.names}.list(ctx, view, driver)
	})
	var closed []string
	for i, part := range parts {
		if len(part.gaps) > 0 {
			closed = append(closed, namespaces[i].GetName())
		}
	}
	found := join(parts)
	switch {
	case len(closed) == len(namespaces):
		found.gaps = []error{fmt.Errorf("%w; --namespace looks in one namespace only", denial)}
	case len(closed) > 0:
		found.gaps = []error{fmt.Errorf("the releases in the namespaces %s are not checked: %w", strings.Join(closed, ", "), found.gaps[0])}
	}
	return found
}
