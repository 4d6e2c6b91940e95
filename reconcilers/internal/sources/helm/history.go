package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	// Deployed is the status of a revision that succeeded.
	Deployed = deployed
	// Uninstalled is the status of a release that is gone, but whose history was kept.
	Uninstalled = uninstalled
)

// IsRecord reports whether an object holds a revision of a release, for Helm 2 as well. Its content includes Secrets.
func IsRecord(live *plan.Live) bool {
	isDriver := live.GetKind() == plan.Secret.Name || live.GetKind() == plan.ConfigMap.Name
	return isDriver && (strings.HasPrefix(live.GetName(), recordPrefix) || live.Text("metadata", "labels", "OWNER") == "TILLER")
}

// A History is the records of one release.
type History struct {
	// Namespace is the one that the records are stored in.
	Namespace, Name string
	// Records has the oldest first, and is never empty.
	Records []Record
	// all bounds what is read of the histories that were listed together.
	all *budget
}

// A Record is one stored revision, as its metadata describes it.
type Record struct {
	Number  int
	Created time.Time
	status  string
	stored  plan.Ref
}

// A Revision is what a record says. Nothing in it is masked.
type Revision struct {
	Number        int
	Status, Chart string
	// Namespace is where the release's objects go.
	Namespace string
	// Values are those that the user gave.
	Values plan.Body
	// Objects are those of the manifest, without Helm's marks. Secrets are those among them and among the hooks.
	Objects []*objects.Object
	Secrets []plan.Body
	// UID, Manager and Time say which record it is, who wrote it and when.
	UID, Manager string
	Time         time.Time
}

// Histories lists the releases of a namespace, or of all if it is empty. After an error there may be more.
func Histories(ctx context.Context, view plan.View, namespace string) ([]History, error) {
	found := storage{namespace: namespace}.search(ctx, view)
	histories, all := make([]History, len(found.heads)), &budget{}
	for i, h := range found.heads {
		histories[i] = History{Namespace: h.stored.Namespace, Name: h.name, all: all}
		for _, earlier := range slices.Backward(h.earlier) {
			histories[i].Records = append(histories[i].Records, Record{earlier.number, earlier.created, earlier.status, earlier.stored})
		}
		histories[i].Records = append(histories[i].Records, Record{h.revision, h.created, h.status, h.stored})
	}
	if len(found.gaps) > 0 {
		return histories, fmt.Errorf("looking for Helm releases: %w", found.gaps[0])
	}
	return histories, nil
}

// Latest is the number of the highest revision.
func (h History) Latest() int { return h.Records[len(h.Records)-1].Number }

// Deployed is the number of the last revision that succeeded, from which an upgrade starts. Without one, it is the latest.
func (h History) Deployed() int {
	for _, record := range slices.Backward(h.Records) {
		if record.status == deployed {
			return record.Number
		}
	}
	return h.Latest()
}

// Prefetch reads the latest record without unpacking it. Any error comes again from Read.
func (h History) Prefetch(ctx context.Context, view plan.View) { _, _ = h.fetch(ctx, view, h.Latest()) }

func (h History) fetch(ctx context.Context, view plan.View, number int) (*plan.Live, error) {
	if i := slices.IndexFunc(h.Records, func(r Record) bool { return r.Number == number }); i >= 0 {
		ref := h.Records[i].stored
		if stored, err := view.Get(ctx, ref.Kind, ref.Namespace, ref.Name); err != nil || stored != nil {
			return stored, err
		}
	}
	return nil, ErrRecordGone
}

// ErrRecordGone says that Helm has removed a revision, as it does beyond --history-max.
var ErrRecordGone = errors.New("its record is gone")

// Read returns one revision.
func (h History) Read(ctx context.Context, view plan.View, number int) (*Revision, error) {
	revision, err := h.read(ctx, view, number)
	if err != nil {
		return nil, fmt.Errorf("revision %d of the Helm release %s/%s cannot be read: %w", number, h.Namespace, h.Name, err)
	}
	return revision, nil
}

func (h History) read(ctx context.Context, view plan.View, number int) (*Revision, error) {
	stored, err := h.fetch(ctx, view, number)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(h.Records, func(r Record) bool { return r.Number == number })
	content, err := h.all.read(h.Records[i].stored, stored)
	if err != nil {
		return nil, err
	}
	named, generated, err := decodeManifest(content.Manifest)
	if err != nil {
		return nil, err
	}
	r := release{head: head{stored: plan.Ref{Kind: plan.Secret}, managedFields: stored.ManagedFields}, record: content}
	revision := &Revision{
		Number: number, Status: content.Info.Status, Chart: content.chart(), Namespace: content.Namespace, Objects: named,
		UID: string(stored.GetUID()), Manager: r.deployer().Manager, Time: stored.GetCreationTimestamp().UTC(),
	}
	if revision.Status == superseded {
		// That is what Helm makes of a deployed revision when the next one comes.
		revision.Status = deployed
	}
	if len(content.Values) > 0 && json.Unmarshal(content.Values, &revision.Values) != nil {
		return nil, errors.New("its values are no map")
	}
	all := slices.Concat(named, generated)
	for _, hook := range content.Hooks {
		if hook.Kind == plan.Secret.Name {
			// Helm has parsed each hook, so one that we cannot parse was not written by Helm.
			hooks, _, _ := decodeManifest(hook.Manifest)
			all = append(all, hooks...)
		}
	}
	for _, o := range all {
		if o.Is(plan.Secret) {
			revision.Secrets = append(revision.Secrets, o.Body)
		}
	}
	return revision, nil
}
