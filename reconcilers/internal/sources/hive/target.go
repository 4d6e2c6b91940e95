package hive

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	api "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// ManagedLabel is on each object that Hive delivers.
const ManagedLabel = api.Prefix + "managed"

const (
	targetNamespace = "openshift-config"
	// singleton is the name of OpenShift's cluster-wide settings.
	singleton = "cluster"
)

var (
	apiServerKind     = plan.Kind{APIVersion: "config.openshift.io/v1", Name: "APIServer", Resource: "apiservers"}
	kubeAPIServerKind = plan.Kind{APIVersion: "operator.openshift.io/v1", Name: "KubeAPIServer", Resource: "kubeapiservers"}
	kubeAPIServerRef  = kubeAPIServerKind.On(plan.User, "", singleton)
)

// targetStages each wait for the one before: a named certificate whose Secret
// is missing can take the API server down.
func (d *delivery) targetStages(hash string, repairing bool) []plan.Stage {
	want := func(body plan.Body) plan.WantFunc { return unlessOvertaken(body, repairing) }
	secrets := make([]plan.Object, len(d.sources))
	for i, source := range d.sources {
		secrets[i] = d.secretObject(source, want)
	}
	named := make([]any, len(d.entries))
	for i, e := range d.entries {
		named[i] = plan.Body{"names": []any{e.domain}, "servingCertificate": plan.Body{"name": d.targetName(e.source)}}
	}
	return []plan.Stage{
		{Gate: true, Objects: secrets},
		{Gate: true, Objects: []plan.Object{{
			Ref:    apiServerKind.On(plan.User, "", singleton),
			Intent: plan.Amend,
			Want:   want(plan.Body{"spec": plan.Body{"servingCerts": plan.Body{"namedCertificates": named}}}),
			Whole:  []plan.Path{".spec.servingCerts.namedCertificates"},
		}}},
		{Gate: true, Objects: []plan.Object{{
			Ref:    kubeAPIServerRef,
			Intent: plan.Amend,
			Want:   want(plan.Body{"spec": plan.Body{"forceRedeploymentReason": hash}}),
			Effect: "restarts the API servers",
		}}},
	}
}

// unlessOvertaken has a repair read the hub again if the object changes under
// it. Hive or another run may have delivered a later renewal, and undoing that
// would restart the API servers twice more.
func unlessOvertaken(body plan.Body, repairing bool) plan.WantFunc {
	if !repairing {
		return plan.Fixed(body)
	}
	var first atomic.Pointer[[2]any]
	return func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
		content := &[2]any{live.Field("spec"), live.Field("data")}
		if !first.CompareAndSwap(nil, content) && !reflect.DeepEqual(first.Load(), content) {
			return nil, plan.ErrOutdated
		}
		return body, nil
	}
}

func (d *delivery) secretObject(source *plan.Live, want func(plan.Body) plan.WantFunc) plan.Object {
	return plan.Object{
		Ref:     plan.Secret.On(plan.User, targetNamespace, d.targetName(source.GetName())),
		Want:    want(CopyOf(source)),
		Initial: []plan.Path{".immutable"},
		Policy:  plan.Irreplaceable,
	}
}

// CopyOf returns what Hive delivers of a Secret.
func CopyOf(source *plan.Live) plan.Body {
	labels, annotations := plan.Body{}, plan.Body{}
	maps.Copy(labels, plan.MapAt(source.Field("metadata", "labels")))
	labels[ManagedLabel] = "true"
	maps.Copy(annotations, plan.MapAt(source.Field("metadata", "annotations")))
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	body := plan.Body{"metadata": plan.Body{"labels": labels, "annotations": annotations}}
	for _, name := range []string{"type", "immutable", "data"} {
		if value := source.Field(name); value != nil {
			body[name] = value
		}
	}
	return body
}

// leftovers are the Secrets that a stored SyncSet maps and the wanted one does not.
func (d *delivery) leftovers(stored *plan.Live) []plan.Object {
	if stored != nil && stored.Before != nil {
		stored = stored.Before
	}
	var objects []plan.Object
	for _, mapping := range items(stored.Field("spec", "secretMappings")) {
		target := plan.MapAt(plan.MapAt(mapping)["targetRef"])
		name, _ := target["name"].(string)
		kept := slices.ContainsFunc(d.entries, func(e entry) bool { return d.targetName(e.source) == name })
		// A mapping that someone added by hand can name any Secret of the target.
		source, _ := plan.MapAt(plan.MapAt(mapping)["sourceRef"])["name"].(string)
		if !kept && target["namespace"] == targetNamespace && name == d.targetName(source) {
			objects = append(objects, plan.Object{Ref: plan.Secret.On(plan.User, targetNamespace, name), Intent: plan.Absent})
		}
	}
	return objects
}
