// Package baseline tells the findings that an earlier report had too from those that are new.
package baseline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A Baseline holds the findings of an earlier report, by the name of their cluster.
type Baseline map[string]*report.Cluster

// Read decodes what -o json printed.
func Read(from io.Reader) (Baseline, error) {
	// PowerShell saves a program's output as UTF-16.
	decoder := json.NewDecoder(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	decoder.UseNumber()
	var earlier report.Report
	switch err := decoder.Decode(&earlier); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty; to compare with a file and replace it, use --report json=FILE and not a redirection")
	case err != nil:
		return nil, fmt.Errorf("it is not what -o json prints: %w", err)
	case earlier.APIVersion != report.APIVersion || earlier.Kind != report.KindDriftReport:
		return nil, fmt.Errorf("it is no %s of %s, as -o json prints", report.KindDriftReport, report.APIVersion)
	case decoder.More():
		return nil, errors.New("it holds more than one report")
	}
	b := Baseline{}
	for i := range earlier.Clusters {
		cluster := &earlier.Clusters[i]
		cluster.Objects = slices.Clone(slices.DeleteFunc(cluster.Objects, func(o report.Object) bool { return !o.State.Drifted() }))
		cluster.Warnings = slices.DeleteFunc(cluster.Warnings, func(w report.Warning) bool { return w.ID != report.WarningHandMade })
		b[cluster.Name] = cluster
	}
	return b, nil
}

// Mark sets the Baseline of a report and of its findings. narrowed says that the
// run looked at only some objects, so that the absence of one shows nothing.
func (b Baseline) Mark(r *report.Report, narrowed bool) {
	r.Baseline = &report.Baseline{Resolved: []report.Resolved{}}
	for i := range r.Clusters {
		now := &r.Clusters[i]
		c := comparison{total: r.Baseline, now: now, earlier: b.find(now.ClusterInfo), complete: !narrowed && len(now.Errors) == 0}
		c.objects()
		c.handMade()
	}
}

// find also knows a context by its full name, since a config file may have given it a short one meanwhile.
func (b Baseline) find(info report.ClusterInfo) *report.Cluster {
	cluster := b[info.Name]
	if cluster == nil && info.System == report.SystemContext {
		cluster = b[info.DisplayName]
	}
	if cluster == nil || cluster.System != info.System {
		return &report.Cluster{}
	}
	return cluster
}

type comparison struct {
	total        *report.Baseline
	now, earlier *report.Cluster
	// complete is set if the pass looked at everything that its sources have.
	complete bool
}

// keyOf leaves out the version, since all versions of a kind show the same object.
func keyOf(id report.ObjectID) report.ObjectID {
	id.APIVersion = schema.FromAPIVersionAndKind(id.APIVersion, id.Kind).Group
	return id
}

func (c comparison) count(known bool) report.Novelty {
	if known {
		c.total.Known++
		return report.NoveltyKnown
	}
	c.total.New++
	return report.NoveltyNew
}

func (c comparison) resolve(id report.ObjectID, was string) {
	c.total.Resolved = append(c.total.Resolved, report.Resolved{Cluster: c.now.Name, ObjectID: id, Was: was})
}

func (c comparison) objects() {
	earlier := map[report.ObjectID][]*report.Object{}
	for i := range c.earlier.Objects {
		key := keyOf(c.earlier.Objects[i].ObjectID)
		earlier[key] = append(earlier[key], &c.earlier.Objects[i])
	}
	// inSync has a key for each earlier finding that is listed now, and ran holds the reconcilers with a row.
	inSync, ran := map[report.ObjectID]bool{}, map[string]bool{}
	for i := range c.now.Objects {
		o := &c.now.Objects[i]
		key := keyOf(o.ObjectID)
		if ran[o.Reconciler] = true; o.State.Drifted() {
			o.Baseline = c.count(slices.ContainsFunc(earlier[key], func(then *report.Object) bool { return covers(then, o) }))
		}
		if soFar, listed := inSync[key]; earlier[key] != nil {
			inSync[key] = o.State == report.ObjectInSync && (soFar || !listed)
		}
	}
	for i := range c.earlier.Objects {
		then := &c.earlier.Objects[i]
		resolved, listed := inSync[keyOf(then.ObjectID)]
		if !listed {
			resolved = c.wouldBeListed(then, ran)
		}
		if resolved {
			c.resolve(then.ObjectID, string(then.State))
		}
	}
}

// wouldBeListed reports whether an object that has no row now would have one if
// it were still drifted. An unwanted or an edited object has a row only then.
func (c comparison) wouldBeListed(then *report.Object, ran map[string]bool) bool {
	concerns := func(note report.Note) bool {
		isOfItsSource := note.Reconciler == "" || note.Reconciler == then.Reconciler
		return isOfItsSource && note.Reason != report.ReasonNothingToCheck
	}
	if !c.complete || slices.ContainsFunc(c.now.Skipped, concerns) {
		return false
	}
	if then.State == report.ObjectEdited {
		return c.now.Coverage != nil && len(c.now.Coverage.UnreadKinds) == 0
	}
	return then.State == report.ObjectUnwanted && ran[then.Reconciler]
}

// covers reports whether an earlier finding had all that an object has now.
func covers(then, now *report.Object) bool {
	byPath := map[string][]report.Change{}
	for _, change := range then.Changes {
		byPath[change.Path] = append(byPath[change.Path], change)
	}
	isNew := func(change report.Change) bool {
		return !slices.ContainsFunc(byPath[change.Path], func(earlier report.Change) bool { return isSame(earlier, change) })
	}
	return then.State == now.State && !slices.ContainsFunc(now.Changes, isNew)
}

// isSame goes by the write where a value is masked, since two masks look alike whatever they hide.
func isSame(a, b report.Change) bool {
	first, second := valuesOf(a), valuesOf(b)
	if strings.Contains(first, report.Masked) || strings.Contains(second, report.Masked) {
		return a.Manager == b.Manager && a.Time.Equal(b.Time) && (a.Live == nil) == (b.Live == nil) && (a.Desired == nil) == (b.Desired == nil)
	}
	return first == second
}

func valuesOf(c report.Change) string {
	// The values are decoded JSON, which always encodes.
	text, _ := json.Marshal([]any{c.Live, c.Desired})
	return string(text)
}

func (c comparison) handMade() {
	earlier, still := map[report.ObjectID]report.Level{}, map[report.ObjectID]bool{}
	for _, w := range c.earlier.Warnings {
		earlier[keyOf(w.Object)] = w.Level
	}
	for i := range c.now.Warnings {
		if w := &c.now.Warnings[i]; w.ID == report.WarningHandMade {
			level, known := earlier[keyOf(w.Object)]
			turnedDangerous := w.Level == report.LevelError && level != report.LevelError
			w.Baseline, still[keyOf(w.Object)] = c.count(known && !turnedDangerous), true
		}
	}
	lookedFor := c.complete && c.now.Deployers != nil
	for _, w := range c.earlier.Warnings {
		if lookedFor && !still[keyOf(w.Object)] {
			c.resolve(w.Object, report.WarningHandMade)
		}
	}
}
