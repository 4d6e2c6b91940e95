package component

import (
	"maps"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	distributionLabel = "x-kubernetes.io/distribution"
	flatcarLinux      = "flatcar"
)

// distributions pairs a part of an OS image's name with its label, the longest first.
var distributions = []struct{ part, label string }{
	{"flatcar container linux", flatcarLinux}, {"red hat enterprise", "rhel"}, {"rocky linux", "rockylinux"}, {"rockylinux", "rockylinux"},
	{"ubuntu", "ubuntu"}, {"amzn2", "amzn2"}, {"rhel", "rhel"},
}

// distributionOf is empty for a system that KKP does not know.
func distributionOf(node *plan.Live) string {
	image := strings.ToLower(node.Text("status", "nodeInfo", "osImage"))
	for _, distribution := range distributions {
		if strings.Contains(image, distribution.part) {
			return distribution.label
		}
	}
	return ""
}

// nodeLabels gives each Node the Cluster's labels and its distribution. KKP
// writes no label at all to a Node whose distribution it does not know.
func nodeLabels(c *input.Cluster) objects {
	var nodes objects
	shared := c.NodeLabels()
	for _, node := range c.Nodes.Value {
		distribution := distributionOf(node)
		if distribution == "" {
			continue
		}
		labels, present := build.Merge(shared, build.Labels{distributionLabel: distribution}), node.GetLabels()
		// To KKP an absent label has the empty value.
		maps.DeleteFunc(labels, func(key, value string) bool {
			_, has := present[key]
			return value == "" && !has
		})
		nodes = append(nodes, build.New(plan.Node, "", node.GetName(), &struct{}{}).AddLabels(labels).Firm(".metadata.labels").Amend().Optional())
	}
	return nodes
}
