package printers

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A ClusterList is the document of the clusters command.
type ClusterList struct {
	APIVersion string               `json:"apiVersion"`
	Kind       string               `json:"kind"`
	Items      []report.ClusterInfo `json:"items"`
}

// NewClusterList returns a list whose items are never null.
func NewClusterList(clusters []report.ClusterInfo) ClusterList {
	return ClusterList{report.APIVersion, "ClusterList", append([]report.ClusterInfo{}, clusters...)}
}

// ClusterTable writes clusters as kubectl get would.
func ClusterTable(w io.Writer, clusters []report.ClusterInfo, wide, headers bool) error {
	table := printers.GetNewTabWriter(w)
	row := func(cells ...string) {
		const wideOnly = 2
		if !wide {
			cells = cells[:len(cells)-wideOnly]
		}
		for i, cell := range cells {
			cells[i] = Escape(cmp.Or(cell, "<none>"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if headers && len(clusters) > 0 {
		row("NAME", "DISPLAY-NAME", "SYSTEM", "SEED", "VERSION", "STATE", "REASON", "LABELS")
	}
	for _, c := range clusters {
		row(c.Name, c.DisplayName, string(c.System), c.Seed, c.Version, c.Phase, c.PhaseReason, labels.Set(c.Labels).String())
	}
	return table.Flush()
}

// ClusterNames writes the names that select the clusters.
func ClusterNames(w io.Writer, clusters []report.ClusterInfo) error {
	var names strings.Builder
	for _, cluster := range clusters {
		names.WriteString(Escape(cluster.Name) + "\n")
	}
	_, err := io.WriteString(w, names.String())
	return err
}
