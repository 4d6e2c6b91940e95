package printers

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// ObjectsYAML writes a stream in which a comment says where each object belongs.
func ObjectsYAML(w io.Writer, objects []reconcilers.Rendered) error {
	out := bufio.NewWriterSize(w, bufferSize)
	for _, o := range objects {
		fmt.Fprintf(out, "---\n# cluster: %s, on: %s\n", Escape(o.Cluster), o.Server)
		if err := YAML(out, o.Object.Object); err != nil {
			return err
		}
	}
	return out.Flush()
}

// ObjectsJSON writes a List.
func ObjectsJSON(w io.Writer, objects []reconcilers.Rendered) error {
	shell := map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{}}
	return streamJSON(w, func(s jsonStream) error {
		return s.filled(shell, "", "items", len(objects), func(i int, prefix string) error {
			return s.value(objects[i].Object.Object, prefix)
		})
	})
}

// ObjectNames writes a name for each object, as kubectl's -o name does.
func ObjectNames(w io.Writer, objects []reconcilers.Rendered) error {
	out := bufio.NewWriter(w)
	for _, o := range objects {
		fmt.Fprintln(out, kubectlName(o.Object.GroupVersionKind(), o.Object.GetName()))
	}
	return out.Flush()
}

// ReportNames writes the name of each object that has drifted or was repaired.
func ReportNames(w io.Writer, r *report.Report) error {
	out := bufio.NewWriter(w)
	for _, o := range changedObjects(r) {
		fmt.Fprintln(out, kubectlName(schema.FromAPIVersionAndKind(o.APIVersion, o.Kind), o.Name))
	}
	return out.Flush()
}

func kubectlName(kind schema.GroupVersionKind, name string) string {
	return Escape(strings.ToLower(kind.GroupKind().String()) + "/" + name)
}

// A placed object knows its cluster.
type placed struct {
	*report.Object
	cluster string
}

func changedObjects(r *report.Report) []placed {
	var changed []placed
	for i := range r.Clusters {
		for j := range r.Clusters[i].Objects {
			if object := &r.Clusters[i].Objects[j]; object.State.Drifted() || object.Repaired {
				changed = append(changed, placed{object, r.Clusters[i].Name})
			}
		}
	}
	return changed
}
