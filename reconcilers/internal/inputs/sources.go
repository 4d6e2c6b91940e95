package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/argocd"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/edits"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/flux"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/lastapplied"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/resourcesets"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/scan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/syncsets"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A source is a kind of record in which a cluster, or its hub, says what was deployed.
type source struct {
	// name is what --from takes. The reconciler has the same.
	name string
	// record is what users call one record, such as "Helm release".
	record string
	// hub is the system whose management cluster keeps the records, and whose
	// clusters they are for. It is empty if each cluster keeps its own.
	hub report.System
	// alsoOn is a system whose hub keeps such records too, beside those that each cluster may keep.
	alsoOn report.System
	// marks is set if the source's objects say that they are its own. It then runs even before files.
	marks bool
	// reconciler returns one whose plans each name their record in Source.Name.
	reconciler func(plan.Pick, Options) plan.Reconciler
}

// sources is in the order in which they run. An object belongs to the first
// that wants it, unless it carries the marks of another.
var sources = []source{
	{name: helm.Name, record: "Helm release", marks: true, reconciler: func(pick plan.Pick, _ Options) plan.Reconciler {
		return &helm.Reconciler{Pick: pick}
	}},
	{name: flux.Name, record: "Kustomization", marks: true, reconciler: func(pick plan.Pick, o Options) plan.Reconciler {
		// Options.complete has checked the address.
		mirror, _ := flux.ParseMirror(o.Flux.Artifacts)
		return &flux.Reconciler{Pick: pick, Mirror: mirror}
	}},
	{name: argocd.Name, record: "Application", alsoOn: report.SystemArgoCD, marks: true, reconciler: func(pick plan.Pick, o Options) plan.Reconciler {
		return argocd.Reconciler{
			Pick: pick, Namespace: cmp.Or(o.ArgoCD.Namespace, DefaultArgoCDNamespace), Scanner: o.scanner(pick.Namespace),
			ReachesFleet: slices.Contains(o.Systems, string(report.SystemArgoCD)),
		}
	}},
	{name: syncsets.Name, record: "SyncSet or SelectorSyncSet", hub: report.SystemHive, reconciler: func(pick plan.Pick, _ Options) plan.Reconciler {
		return &syncsets.Reconciler{Pick: pick}
	}},
	{name: resourcesets.Name, record: "ClusterResourceSet", hub: report.SystemClusterAPI, reconciler: func(pick plan.Pick, o Options) plan.Reconciler {
		return resourcesets.Reconciler{Pick: pick, IncludePaused: o.IncludePaused}
	}},
	{name: lastapplied.Name, record: "applied object", reconciler: func(pick plan.Pick, o Options) plan.Reconciler {
		return lastapplied.Reconciler{Pick: pick, Scanner: o.scanner(pick.Namespace)}
	}},
	{name: edits.Name, record: "object without a desired state", reconciler: func(pick plan.Pick, o Options) plan.Reconciler {
		return edits.Reconciler{Pick: pick, Scanner: o.scanner(pick.Namespace)}
	}},
}

const allSources = "all"

// Sources lists what Options.From takes.
func Sources() []string {
	var names []string
	for _, s := range sources {
		names = append(names, s.name)
	}
	return append(names, allSources)
}

func (o *Options) scanner(namespace string) *scan.Scanner {
	return scan.New(namespace, owners.Auditor{Roles: o.roles, Sensitive: o.sensitive})
}

// A recordSource is the reconciler of a source, for the records that were picked.
type recordSource struct {
	plan.Reconciler
	source
	names []*recordName
	// namespace is the only one in which records are looked for, if it is set.
	namespace string
	// isBacked is set if "all" has picked the source, so that what it cannot read is still audited.
	isBacked bool
	// auditsRest is set if the source "edits" runs too, which leaves to this one all the objects that it names.
	auditsRest bool
	// clusters is nil unless a config file has the source.
	clusters labels.Selector
}

// A recordName is the NAME of one SOURCE/NAME. One cluster of a fleet may well
// lack the record, but a name that none has is a mistake.
type recordName struct {
	text          string
	found, missed atomic.Bool
}

func (n *recordName) isUnknown() bool { return n.missed.Load() && !n.found.Load() }

type recordSources []recordSource

// pickRecords reads a list of SOURCE[/NAME].
func pickRecords(from []string, namespace string, options Options) (recordSources, error) {
	picks := map[string]plan.Pick{}
	for _, text := range from {
		name, record, named := strings.Cut(strings.TrimSpace(text), "/")
		switch parts := strings.Split(record, "/"); {
		case !slices.Contains(Sources(), name):
			return nil, fmt.Errorf("--from: there is no source %q; there are %s", name, strings.Join(Sources(), ", "))
		case named && name == allSources:
			return nil, fmt.Errorf("--from %s: a name needs its source, as in helm/%s", text, record)
		case named && (len(parts) > 2 || slices.Contains(parts, "")):
			return nil, fmt.Errorf("--from: %q is not SOURCE, SOURCE/NAME or SOURCE/NAMESPACE/NAME", text)
		}
		pick := picks[name]
		if !named {
			pick.Others = true
		} else if !slices.Contains(pick.Names, record) {
			pick.Names = append(pick.Names, record)
		}
		picks[name] = pick
	}
	var picked recordSources
	for _, s := range sources {
		pick, isNamed := picks[s.name]
		pick.Namespace, pick.Others, pick.Implied = namespace, pick.Others || picks[allSources].Others, !isNamed
		if !pick.Others && len(pick.Names) == 0 {
			continue
		}
		records := recordSource{Reconciler: s.reconciler(pick, options), source: s, namespace: namespace}
		records.isBacked = pick.Implied && s.hub == "" && s.name != edits.Name
		for _, text := range pick.Names {
			records.names = append(records.names, &recordName{text: text})
		}
		picked = append(picked, records)
	}
	return picked, nil
}

// Plans adds a skip for each name that no record of the cluster has.
func (s recordSource) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	plans, err := s.Reconciler.Plans(ctx, cluster, read)
	if s.isBacked {
		plans, err = s.warnOfDenials(plans, err)
	}
	if s.auditsRest {
		// A reconciler may give the same plans to many clusters.
		plans = slices.Clone(plans)
		for i := range plans {
			plans[i].AuditsRest = true
		}
	}
	// Where some of the records could not be looked for, none is known to be absent.
	if err != nil || slices.ContainsFunc(plans, func(p plan.Plan) bool { return p.Source == nil && p.Err != nil }) {
		return plans, err
	}
	for _, name := range s.names {
		if slices.ContainsFunc(plans, func(p plan.Plan) bool { return p.Source != nil && plan.IsNameOf(name.text, p.Source.Name) }) {
			name.found.Store(true)
			continue
		}
		name.missed.Store(true)
		plans = append(slices.Clip(plans), plan.NothingToCheck(fmt.Sprintf("there is no %s named %s", s.record, name.text)))
	}
	return plans, nil
}

// warnOfDenials makes a warning of the records that the user may not list. The source "edits"
// audits their objects instead, and fails the run for each selected kind that cannot be listed.
func (s recordSource) warnOfDenials(plans []plan.Plan, err error) ([]plan.Plan, error) {
	denied := apierrors.IsForbidden(err)
	if denied {
		plans, err = nil, nil
	}
	plans = slices.DeleteFunc(slices.Clone(plans), func(p plan.Plan) bool {
		if _, isGap := errors.AsType[*scan.GapError](p.Err); isGap {
			return true
		}
		isDenial := p.Source == nil && apierrors.IsForbidden(p.Err)
		denied = denied || isDenial
		return isDenial
	})
	if denied {
		message := "you may not list all records of the source " + s.name + ", so their objects are only audited"
		plans = append(plans, plan.Plan{Warnings: []report.Warning{{ID: "RecordsUnread", Message: message}}})
	}
	return plans, err
}

func (s recordSource) selects(cluster *plan.Cluster) bool {
	return s.clusters == nil || s.clusters.Matches(fleet.LabelsOf(cluster))
}

// auditOn returns the source "edits" if the user has asked for it on a cluster, and not only for some names.
func (r recordSources) auditOn(cluster *plan.Cluster) *edits.Reconciler {
	for _, s := range r {
		if audit, ok := s.Reconciler.(edits.Reconciler); ok && audit.Pick.Others && s.selects(cluster) {
			return &audit
		}
	}
	return nil
}

// beside returns the source as it runs together with the source "edits".
func (s recordSource) beside(audit *edits.Reconciler) recordSource {
	if releases, ok := s.Reconciler.(*helm.Reconciler); ok {
		s.Reconciler = releases.WithScanner(audit.Scanner)
	}
	s.auditsRest = true
	return s
}

// keptOn reports whether a system's management cluster keeps any of the records.
func (r recordSources) keptOn(system report.System) bool {
	return slices.ContainsFunc(r, func(s recordSource) bool { return s.isKeptOn(system) })
}

func (s source) isKeptOn(system report.System) bool {
	return s.hub == system || s.alsoOn != "" && s.alsoOn == system
}

// keptOnHubs reports whether there are records, and no cluster keeps any of them itself.
func (r recordSources) keptOnHubs() bool { return len(r) > 0 && !r.keptOn("") }

// UnknownNames keeps a mistyped record or namespace from passing for one that is in sync.
func (in *Inputs) UnknownNames() []report.Note {
	notes := in.unknownNamespaces()
	for _, s := range in.records {
		for _, name := range s.names {
			if name.isUnknown() {
				notes = append(notes, report.Note{Reason: report.ReasonNoMatch, Message: fmt.Sprintf("--from %s/%s matches no %s", s.name, name.text, s.record)})
			}
		}
	}
	return notes
}
