// Package show draws the parts of a report that several screens have in common.
// A state always has a sign and a word, besides its colour.
package show

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/filter"
	"github.com/kubectl-usercluster/kubectl-usercluster/tui/internal/ui"
)

// Count is like "1 object" or "3 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Age is as in kubectl, and empty for an unknown time.
func Age(then, now time.Time) string {
	if then.IsZero() {
		return ""
	}
	// A server's clock may be ahead of ours.
	return duration.ShortHumanDuration(max(now.Sub(then), 0))
}

// ObjectState draws an object's state.
func ObjectState(object *report.Object) ui.Line {
	switch {
	case object.State == report.ObjectError:
		return ui.Bad.Text("✗ Error")
	case object.State == report.ObjectInSync && object.Repaired:
		return ui.Good.Text("✓ Repaired")
	case object.State == report.ObjectInSync:
		return ui.Good.Text("✓ InSync")
	case object.State == report.ObjectAccepted:
		return ui.Accent.Text("≈ Accepted")
	case object.ContestedBy != "":
		return ui.Bad.Text("! Contested")
	case object.State == report.ObjectMissing:
		return ui.Warn.Text("○ Missing")
	default:
		return ui.Warn.Text("● " + string(object.State))
	}
}

// ClusterState draws a cluster's state.
func ClusterState(cluster *report.Cluster) ui.Line {
	word := string(cluster.State)
	switch cluster.State {
	case report.ClusterInSync:
		return ui.Good.Text("✓ " + word)
	case report.ClusterDrifted:
		return ui.Warn.Text("● " + word)
	case report.ClusterError, report.ClusterUnreachable:
		return ui.Bad.Text("✗ " + word)
	case report.ClusterSkipped:
		return ui.Accent.Text("‖ " + word)
	case report.ClusterPending:
	}
	return ui.Dim.Text("… " + word)
}

// Name is an object's name, with the subresource if there is one. A seed is
// named too, since it has copies of a user cluster's objects.
func Name(id report.ObjectID) ui.Line {
	if id.Server == report.ServerSeed {
		return ui.Cat(bareName(id), ui.Dim.Text(" (seed)"))
	}
	return bareName(id)
}

func bareName(id report.ObjectID) ui.Line {
	if id.Subresource == "" {
		return ui.Plain.Text(id.Name)
	}
	return ui.Cat(ui.Plain.Text(id.Name), ui.Dim.Text(" ("+id.Subresource+")"))
}

// ID is like "Kind namespace/name".
func ID(id report.ObjectID) ui.Line {
	var namespace ui.Line
	if id.Namespace != "" {
		namespace = ui.Dim.Text(id.Namespace + "/")
	}
	return ui.Cat(ui.Strong.Text(id.Kind+" "), namespace, bareName(id))
}

// Managers names who wrote an object's drifted fields.
func Managers(object *report.Object) ui.Line {
	var names []string
	for _, change := range object.Changes {
		if change.Manager != "" && !slices.Contains(names, change.Writer()) {
			names = append(names, change.Writer())
		}
	}
	if len(names) == 0 {
		return manager(object.ContestedBy)
	}
	drawn := make([]ui.Line, len(names))
	for i, name := range names {
		drawn[i] = manager(name)
	}
	return ui.Join(ui.Dim.Text(", "), drawn...)
}

// manager plays our own name down: the value is as we left it, and what is wanted has moved on.
func manager(name string) ui.Line {
	if strings.HasPrefix(name, "kubectl-usercluster") {
		return ui.Dim.Text(name)
	}
	return ui.Who.Text(name)
}

// Paths names an object's first changed field, and counts the others.
func Paths(object *report.Object) ui.Line {
	if len(object.Changes) == 0 {
		return nil
	}
	path := ui.Accent.Text(object.Changes[0].Field())
	if more := len(object.Changes) - 1; more > 0 {
		return ui.Cat(path, ui.Dim.Textf(" +%d", more))
	}
	return path
}

// SearchFields lists the text of an object that a filter sees.
func SearchFields(cluster string, object *report.Object) []string {
	fields := append(make([]string, 0, 8), cluster, string(object.State), object.Kind, object.Name,
		object.Namespace+"/"+object.Name, object.Reconciler, object.Message)
	if source := object.Source; source != nil {
		fields = append(fields, source.String(), source.Chart, SourceFlag(object.Reconciler, source.Name))
	}
	if object.ContestedBy != "" {
		fields = append(fields, "contested", object.ContestedBy)
	}
	for _, change := range object.Changes {
		fields = append(fields, change.Path, change.Manager)
	}
	return fields
}

// SourceFlag spells a record as --from takes it, which is how people will look for it.
func SourceFlag(reconciler, record string) string { return reconciler + "/" + path.Base(record) }

// Source says where an object's wanted state comes from; nothing for a built-in reconciler.
func Source(object *report.Object) ui.Line {
	if object.Source == nil {
		return nil
	}
	return ui.Dim.Text(object.Reconciler + " " + object.Source.Verbose())
}

// Filter draws a filter for a pane's title.
func Filter(f filter.Filter) ui.Line {
	if f.String() == "" {
		return nil
	}
	return ui.Warn.Text("/" + f.String())
}

// Marks counts the marked rows for a pane's title.
func Marks(n int) ui.Line {
	if n == 0 {
		return nil
	}
	return ui.Key.Textf("%d marked", n)
}

// Answers draws the two keys of a question.
func Answers(yes string) ui.Line {
	return ui.Cat(ui.Plain.Text(" y ").On(ui.Badge), ui.Plain.Text(" "+yes+"   "), ui.Key.Text("n"), ui.Plain.Text(" cancel"))
}

// NoMatch fills a list that a filter has emptied.
func NoMatch(f filter.Filter) []ui.Line {
	if f.Err() != nil {
		return []ui.Line{ui.Bad.Text("✗ Not a label selector"), ui.Dim.Text(f.Err().Error())}
	}
	return []ui.Line{ui.Strong.Text("Nothing matches /" + f.String()), ui.Dim.Text("esc clears the filter")}
}

// NoRows fills an empty list.
func NoRows(f filter.Filter, loading bool, otherwise string) []ui.Line {
	switch {
	case loading:
		return []ui.Line{ui.Dim.Text("Checking…")}
	case f.String() != "":
		return NoMatch(f)
	}
	return []ui.Line{ui.Strong.Text(otherwise)}
}
