package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/atomicfile"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/snapshot"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/helm"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/manifests"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Fleet is some live clusters, and the user's choices.
type Fleet struct {
	*inputs.Inputs
	// Sweep runs a pass on each cluster, several at a time.
	Sweep func(ctx context.Context, pass func(context.Context, engine.Destination) report.Cluster) *report.Report
}

func rulesOn(in *inputs.Inputs, cluster *plan.Cluster) Rules {
	judge := in.Engine.JudgeFor(cluster)
	return Rules{Ignore: filter.NewIndex(judge.Ignore), Roles: judge.Roles}
}

func scopeOf(options inputs.Options) snapshot.Scope {
	scope := snapshot.Scope{Objects: options.Objects}
	if options.Namespace != "" {
		scope.Namespaces = []string{options.Namespace}
	}
	return scope
}

// requestFor narrows a scope to the namespaces that the cluster's provider was given.
func (f Fleet) requestFor(to engine.Destination, scope snapshot.Scope, gathered *secrets) request {
	if route := to.Cluster.Routes[plan.User]; route != nil && scope.Namespaces == nil {
		scope.Namespaces = route.Scope.Namespaces
	}
	return request{name: to.Info.Name, labels: fleet.LabelsOf(to.Cluster), now: f.Options.Now(), scope: scope, secrets: gathered}
}

// Saved counts what a snapshot holds.
type Saved struct{ Clusters, Objects int }

// Save writes a snapshot of the clusters that can be read. The report names the rest. After an error the file is as it was.
func (f Fleet) Save(ctx context.Context, path string) (saved Saved, _ *report.Report, _ error) {
	if err := errors.Join(checkTarget(path), checkKinds(f.Inputs)); err != nil {
		return saved, nil, err
	}
	var writing sync.Mutex
	file := snapshot.NewWriter()
	outcome := f.Sweep(ctx, func(ctx context.Context, to engine.Destination) report.Cluster {
		var live *reading
		cluster := f.Visit(ctx, to, func(ctx context.Context, view plan.View) (err error) {
			if live, err = readCluster(ctx, view, f.requestFor(to, scopeOf(f.Options), newSecrets())); err != nil {
				return err
			}
			parallel.Each(len(live.Objects), runtime.GOMAXPROCS(0), func(i int) { live.Objects[i] = live.secrets.seal(live.Objects[i]) })
			writing.Lock()
			defer writing.Unlock()
			file.Add(live.Cluster)
			saved.Clusters, saved.Objects = saved.Clusters+1, saved.Objects+len(live.Objects)
			return nil
		})
		if live != nil {
			noteUnread(&cluster, "", live.Unread, nil, Rules{})
			cluster.Warnings = append(cluster.Warnings, live.warnings()...)
		}
		return cluster
	})
	data, err := file.Finish()
	switch {
	case ctx.Err() != nil:
		return saved, nil, ctx.Err()
	case saved.Objects == 0:
		return saved, outcome, fmt.Errorf("no object could be read, or the selection matches none, so %s is not written", path)
	case err == nil:
		err = writePrivately(path, data)
	}
	if err != nil {
		return saved, outcome, fmt.Errorf("%s is not written: %w", path, err)
	}
	return saved, outcome, nil
}

// checkTarget finds a mistake in the path before any cluster is read.
func checkTarget(path string) error {
	if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--to %s: a snapshot needs a regular file", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("--to %s: there is no directory %s", path, filepath.Dir(path))
	}
	return nil
}

func writePrivately(path string, data []byte) error {
	const private = 0o600
	// The new file takes its permissions from the one that it replaces.
	if err := os.Chmod(path, private); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return atomicfile.Write(path, data, private)
}

// describeUnread has one note for all that could not be read and that the user has not left out; none if that is nothing.
func describeUnread(when string, unread []snapshot.Unread, filters []filter.Objects, rules Rules) []report.Note {
	var names []string
	var reason string
	for _, u := range unread {
		ref := plan.Kind{APIVersion: strings.TrimPrefix(u.Group+"/v1", "/"), Name: u.Kind, Resource: u.Resource}.On(plan.User, u.Namespace, u.Name)
		if u.Kind != "" && !filter.SelectsKind(filters, ref.Kind) || rules.leavesOut(ref) {
			continue
		}
		names, reason = append(names, strings.TrimSuffix(cmp.Or(u.Resource, "*")+"."+u.Group, ".")), cmp.Or(reason, u.Reason)
	}
	if names = slices.Compact(names); names == nil {
		return nil
	}
	message := fmt.Sprintf("these could not be read%s, and are unchecked: %s. The first failure: %s", when, strings.Join(names, ", "), reason)
	return []report.Note{{Reason: report.ReasonFailed, Message: message}}
}

func noteUnread(cluster *report.Cluster, when string, unread []snapshot.Unread, filters []filter.Objects, rules Rules) {
	notes := describeUnread(when, unread, filters, rules)
	if cluster.Errors = append(cluster.Errors, notes...); notes != nil {
		engine.Conclude(cluster, false)
	}
}

// Since lists what has changed since a snapshot or, without one, since a time.
func (f Fleet) Since(ctx context.Context, since report.Since) (*report.Report, error) {
	if err := checkKinds(f.Inputs); err != nil {
		return nil, err
	}
	var saved []*snapshot.Cluster
	if since.Snapshot != "" {
		var err error
		if saved, err = snapshot.Load(since.Snapshot); err != nil {
			return nil, err
		}
		since.Time = saved[0].Time
	}
	// The server's times are in whole seconds.
	since.Time = since.Time.Truncate(time.Second).UTC()
	outcome := f.Sweep(ctx, func(ctx context.Context, to engine.Destination) report.Cluster {
		p := &past{Rules: rulesOn(f.Inputs, to.Cluster), then: &snapshot.Cluster{Time: since.Time}, bodies: f.Options.Bodies}
		var rows []report.Object
		cluster := f.Visit(ctx, to, func(ctx context.Context, view plan.View) (err error) {
			asked := f.requestFor(to, scopeOf(f.Options), newSecrets())
			if saved == nil {
				rows, err = p.readSinceTime(ctx, view, asked)
			} else if p.then, err = match(ctx, view, to.Info.Name, since.Snapshot, saved); err == nil {
				rows, err = p.readSinceSnapshot(ctx, view, asked)
			}
			if err != nil {
				return err
			}
			return p.checkPaths(p.now.Objects)
		})
		if p.now != nil {
			cluster.Objects = rows
			engine.Conclude(&cluster, false)
			noteUnread(&cluster, " when the snapshot was taken", p.then.Unread, f.Engine.Objects, p.Rules)
			noteUnread(&cluster, "", p.now.Unread, f.Engine.Objects, p.Rules)
			cluster.Warnings = slices.Concat(cluster.Warnings, p.now.warnings(), noteScope(since.Snapshot, p.then.Scope))
		}
		return cluster
	})
	if saved == nil {
		outcome = report.New(outcome.Clusters, outcome.Errors, append(outcome.Warnings, report.Warning{
			ID: report.WarningNoSnapshot, Level: report.LevelWarning,
			Message: "without a snapshot, deletions of objects and fields cannot be seen, nor can writes that leave no time, such as kubectl scale; this is a list of changes, and no proof of none",
		}))
	}
	if s := outcome.Summary; s.Objects+s.Errors+s.Skipped == 0 && f.Options.Namespace != "" {
		return nil, fmt.Errorf("the selection matches nothing in the namespace %s", f.Options.Namespace)
	}
	outcome.Since = &since
	return outcome, nil
}

func noteScope(file string, scope snapshot.Scope) []report.Warning {
	var parts []string
	if scope.Objects != nil {
		parts = append(parts, strings.Join(scope.Objects, ", "))
	}
	if scope.Namespaces != nil {
		parts = append(parts, "what is in the namespace "+strings.Join(scope.Namespaces, ", "))
	}
	if parts == nil {
		return nil
	}
	return []report.Warning{{ID: "PartialSnapshot", Level: report.LevelInfo, Message: file + " holds only " + strings.Join(parts, ", and of that only ")}}
}

// match goes by a cluster's identity, since a name may have passed to another cluster.
func match(ctx context.Context, view plan.View, name, file string, saved []*snapshot.Cluster) (*snapshot.Cluster, error) {
	identity, err := view.Identity(ctx)
	if err != nil {
		return nil, err
	}
	identity.UID = snapshot.Digest(identity.UID)
	var found *snapshot.Cluster
	for _, cluster := range saved {
		if cluster.Identity.Matches(identity) && (found == nil || cluster.Name == name) {
			found = cluster
		}
	}
	if found != nil {
		return found, nil
	}
	held := saved[0].Name
	if len(saved) > 1 {
		held += fmt.Sprintf(" and %d more", len(saved)-1)
	}
	return nil, fmt.Errorf("%s is a snapshot of another cluster (%s, at %s); the compare command compares different clusters", file, held, saved[0].Identity.Server())
}

func (p *past) readSinceTime(ctx context.Context, view plan.View, asked request) (_ []report.Object, err error) {
	asked.earlier = revisionAt(p.then.Time)
	if p.now, err = readCluster(ctx, view, asked); err != nil {
		return nil, err
	}
	return p.sinceTime(), nil
}

func (p *past) readSinceSnapshot(ctx context.Context, view plan.View, asked request) (_ []report.Object, err error) {
	if asked.scope.Namespaces == nil {
		asked.scope.Namespaces = p.then.Scope.Namespaces
	}
	if asked.scope.Objects == nil {
		asked.scope.Objects = p.then.Scope.Objects
	}
	asked.former = make(map[key]*snapshot.Object, len(p.then.Objects))
	for _, o := range p.then.Objects {
		asked.former[keyOf(o)] = o
	}
	asked.earlier = func(h helm.History) int {
		if former := asked.former[keyOfRef(releaseKind.On(plan.User, h.Namespace, h.Name))]; former != nil {
			return formOf(former).source().Revision
		}
		return 0
	}
	if p.now, err = readCluster(ctx, view, asked); err != nil {
		return nil, err
	}
	return p.sinceSnapshot(asked.former)
}

// Preview checks the manifests, and reports their change from a base apart from older drift.
func (f Fleet) Preview(ctx context.Context, baseText string) (*report.Report, error) {
	m := cmp.Or(f.Options.Manifests, &inputs.Manifests{})
	if len(m.Files)+len(m.Kustomizations) == 0 || len(f.Options.From) > 0 {
		return nil, errors.New("--base needs manifests from -f or -k, and no other source")
	}
	base, err := loadBase(ctx, baseText, manifests.Input{Files: m.Files, Recursive: m.Recursive, Kustomizations: m.Kustomizations})
	if err != nil {
		return nil, fmt.Errorf("--base %s: %w", baseText, err)
	}
	outcome := f.Sweep(ctx, func(ctx context.Context, to engine.Destination) report.Cluster {
		cluster := f.Engine.Run(ctx, to, engine.Request{}).Cluster
		if len(cluster.Objects) == 0 && len(cluster.Errors)+len(cluster.Skipped) > 0 {
			return cluster
		}
		p := &preview{Rules: rulesOn(f.Inputs, to.Cluster), filters: f.Engine.Objects, showSecrets: f.Options.ShowSecrets, bodies: f.Options.Bodies, base: base}
		visit := f.Visit(ctx, to, func(ctx context.Context, view plan.View) error {
			catalog, selection := f.Manifests(to.Cluster)
			return p.read(ctx, view, catalog, selection, cmp.Or(m.Namespace, selection.Namespace, "default"))
		})
		if cluster.Errors = append(cluster.Errors, visit.Errors...); p.edits == nil {
			// Nothing tells the change from older drift.
			cluster.Objects = slices.DeleteFunc(cluster.Objects, func(o report.Object) bool { return o.State != report.ObjectError })
		} else {
			p.split(&cluster)
		}
		engine.Conclude(&cluster, visit.State == report.ClusterUnreachable)
		return cluster
	})
	outcome = report.New(outcome.Clusters, outcome.Errors, append(outcome.Warnings, base.warnings...))
	outcome.Base = baseText
	return outcome, nil
}
