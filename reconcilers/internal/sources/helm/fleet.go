package helm

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const fleetGroup = "fleet.cattle.io"

// A bundleDeployment is what Rancher's Fleet keeps for each bundle and cluster.
type bundleDeployment struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Paused  bool `json:"paused"`
		Options struct {
			Diff struct {
				ComparePatches []comparePatch `json:"comparePatches"`
			} `json:"diff"`
		} `json:"options"`
	} `json:"spec"`
	Status struct {
		// Release is NAMESPACE/NAME:REVISION.
		Release string `json:"release"`
	} `json:"status"`
}

func (d *bundleDeployment) patches() []comparePatch { return d.Spec.Options.Diff.ComparePatches }

type comparePatch struct {
	APIVersion   string   `json:"apiVersion"`
	Kind         string   `json:"kind"`
	Namespace    string   `json:"namespace"`
	Name         string   `json:"name"`
	JSONPointers []string `json:"jsonPointers"`
	Operations   []struct {
		Op   string `json:"op"`
		Path string `json:"path"`
	} `json:"operations"`
}

// fleetBundle is empty unless Fleet deployed the release.
func (r *release) fleetBundle() string {
	return r.record.Chart.Metadata.Annotations[fleetGroup+"/bundle-id"]
}

func (b *rulebook) addFleet(ctx context.Context, r *release, into *rules) error {
	if r.fleetBundle() == "" {
		return nil
	}
	var failure error
	for _, server := range b.servers {
		deployment, err := b.findBundleDeployment(ctx, server, r)
		if deployment != nil {
			if deployment.Spec.Paused {
				into.pause = plan.Paused(fmt.Sprintf("Fleet's BundleDeployment %s/%s is paused", deployment.Namespace, deployment.Name))
			}
			for _, patch := range deployment.patches() {
				into.exclusions = append(into.exclusions, patch.exclusions()...)
			}
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	failure = cmp.Or(failure, fmt.Errorf("the BundleDeployment %s %w", r.fleetBundle(), deployers.ErrOutOfReach))
	into.holdIfUnread(r, deployers.Fleet, failure)
	return failure
}

// findBundleDeployment picks ours among those that Fleet keeps for all its clusters.
func (b *rulebook) findBundleDeployment(ctx context.Context, server plan.Server, r *release) (*bundleDeployment, error) {
	all, err := listAs[bundleDeployment](ctx, b.read.On(server), fleetGroup, "BundleDeployment")
	all = slices.DeleteFunc(all, func(d bundleDeployment) bool {
		return !strings.HasPrefix(d.Status.Release, r.marks().String()+":") && (d.Status.Release != "" || d.Name != r.fleetBundle())
	})
	ours := path.Base(b.cluster.Name)
	if server == plan.User {
		// Here our name is certain, so the others are those of the clusters that this one manages.
		ours = deployers.LocalCluster
		all = slices.DeleteFunc(all, func(d bundleDeployment) bool { return cmp.Or(d.Labels[deployers.FleetClusterLabel], ours) != ours })
	}
	if len(all) == 0 {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(d bundleDeployment) bool { return d.Labels[deployers.FleetClusterLabel] == ours }); i >= 0 {
		return &all[i], nil
	}
	if slices.ContainsFunc(all, func(d bundleDeployment) bool { return !reflect.DeepEqual(d.Spec, all[0].Spec) }) {
		return nil, fmt.Errorf("the BundleDeployments %s differ, and none names this cluster", r.fleetBundle())
	}
	return &all[0], nil
}

// exclusions differ in how they match names, as Fleet's three kinds of rule do.
func (p comparePatch) exclusions() []exclusion {
	ofKind := func(o objects.Placed) bool {
		// A kind that is no valid pattern matches nothing.
		matched, _ := path.Match(p.Kind, o.Kind)
		return matched && o.Ref.Kind.Group() == plan.Kind{APIVersion: p.APIVersion}.Group()
	}
	inNamespace := func(o objects.Placed) bool { return ofKind(o) && (p.Namespace == "" || p.Namespace == o.Ref.Namespace) }
	all := []exclusion{{
		pointers: p.JSONPointers,
		matches:  func(o objects.Placed) bool { return inNamespace(o) && (p.Name == "" || p.Name == o.Name) },
	}}
	for _, operation := range p.Operations {
		switch operation.Op {
		case "test":
		case "ignore":
			pattern, err := regexp.Compile(p.Name)
			all = append(all, exclusion{mayBeMissing: true, matches: func(o objects.Placed) bool {
				return inNamespace(o) && (p.Name == o.Name || err == nil && pattern.MatchString(o.Name))
			}})
		default:
			// Fleet patches both sides before it compares them, so whatever is at the path is alike.
			all = append(all, exclusion{pointers: []string{operation.Path}, matches: func(o objects.Placed) bool {
				return ofKind(o) && p.Namespace == o.Ref.Namespace && p.Name == o.Name
			}})
		}
	}
	return all
}
