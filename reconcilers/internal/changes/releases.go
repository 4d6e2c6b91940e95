package changes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// releaseKind is that of the one object which stands for a Helm release, in place of its records.
var releaseKind = plan.Kind{APIVersion: "helm.sh/v3", Name: "Release", Resource: "releases", Namespaced: true}

// maxUnpacking bounds the memory that large records take at once.
const maxUnpacking = 4

func isRelease(o *snapshot.Object) bool { return o.Ref().Kind == releaseKind }

func (r *reader) readReleases(ctx context.Context) error {
	var histories []helm.History
	for _, namespace := range r.namespaces() {
		found, err := helm.Histories(ctx, r.view, namespace)
		if err != nil {
			r.noteUnread(releaseKind, namespace, "", err)
		}
		histories = append(histories, found...)
	}
	histories = slices.DeleteFunc(histories, func(h helm.History) bool { return !r.takes(releaseKind.On(plan.User, h.Namespace, h.Name)) })
	parallel.Each(len(histories), maxLists, func(i int) { histories[i].Prefetch(ctx, r.view) })
	parallel.Each(len(histories), maxUnpacking, func(i int) {
		if err := r.readRelease(ctx, histories[i]); err != nil {
			r.noteUnread(releaseKind, histories[i].Namespace, histories[i].Name, err)
		}
	})
	return nil
}

func (r *reader) readRelease(ctx context.Context, history helm.History) error {
	latest, err := history.Read(ctx, r.view, history.Latest())
	if err != nil {
		return err
	}
	object := r.releaseOf(history, latest)
	var earlier *snapshot.Object
	var rendered map[key]renderedKeys
	if r.request.earlier != nil {
		// Helm may have removed that revision, which leaves only less to say about the change.
		switch former, err := history.Read(ctx, r.view, r.request.earlier(history)); {
		case errors.Is(err, helm.ErrRecordGone):
		case err != nil:
			return err
		default:
			earlier = r.releaseOf(history, former)
			if saved := r.former[keyOf(object)]; saved != nil && saved.UID == earlier.UID && formOf(saved).body["status"] == helm.Deployed {
				rendered = compareRenderedSecrets(former, latest)
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Objects, r.reading.earlier[keyOf(object)] = append(r.Objects, object), earlier
	maps.Copy(r.rendered, rendered)
	return nil
}

// releaseOf also gathers the revision's Secrets, which its values are likely to repeat.
func (r *reader) releaseOf(history helm.History, revision *helm.Revision) *snapshot.Object {
	body := plan.Body{"revision": int64(revision.Number), "status": revision.Status, "chart": revision.Chart, "namespace": revision.Namespace}
	if len(revision.Values) > 0 {
		body["values"] = revision.Values
	}
	// Whoever wrote the record wrote all that it says.
	writer := owners.Manager{Name: revision.Manager, Operation: metav1.ManagedFieldsOperationUpdate, Time: revision.Time, Fields: plan.Body{}}
	for name := range body {
		writer.Fields["f:"+name] = plan.Body{}
	}
	o := &snapshot.Object{
		APIVersion: releaseKind.APIVersion, Kind: releaseKind.Name, Resource: releaseKind.Resource, Namespace: history.Namespace, Name: history.Name,
		UID: snapshot.Digest(revision.UID), Created: revision.Time, Body: snapshot.Encode(body), ManagedFields: snapshot.Encode([]owners.Manager{writer}),
	}
	for _, manifest := range revision.Objects {
		o.Members = append(o.Members, memberOf(manifest.Type(), manifest.Name))
	}
	r.request.secrets.add(revision.Secrets...)
	r.request.secrets.addReleaseValues(secretValuesOf(revision))
	return o
}

func memberOf(kind plan.Kind, name string) string { return snapshot.GroupKind(kind) + " " + name }

// markedRelease names the release that an object's marks name, or that it stands for.
func (f *form) markedRelease() deployers.Release {
	if isRelease(f.Object) {
		namespace, _ := f.body["namespace"].(string)
		return deployers.Release{Namespace: namespace, Name: f.Name}
	}
	return deployers.ReleaseOf(plan.NewLive(f.body))
}

// isWrittenBy reports whether a field manager is that of the program which wrote a release.
func (f *form) isWrittenBy(manager string) bool {
	writer := f.owners.LastWriter(fieldpath.Fields("chart"))
	return strings.EqualFold(manager, deployers.Helm.Manager()) || writer != nil && manager != "" && manager == writer.Name
}

func (f *form) lists(ref plan.Ref) bool {
	return slices.Contains(f.Members, memberOf(ref.Kind, ref.Name))
}

// source names the revision that a release stands for.
func (f *form) source() *report.Source {
	chart, _ := shown(f.body["chart"]).(string)
	revision, _ := f.body["revision"].(int64)
	return &report.Source{Name: f.Namespace + "/" + f.Name, Chart: chart, Revision: int(revision)}
}
