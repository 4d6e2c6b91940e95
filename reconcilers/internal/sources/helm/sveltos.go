package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const sveltosGroup = "config.projectsveltos.io"

// A sveltosProfile is a ClusterProfile or a Profile.
type sveltosProfile struct {
	Spec struct {
		HelmCharts      []sveltosChart          `json:"helmCharts"`
		DriftExclusions []objects.TargetedPaths `json:"driftExclusions"`
	} `json:"spec"`
	Status struct {
		MatchingClusters []corev1.ObjectReference `json:"matchingClusters"`
	} `json:"status"`
}

type sveltosChart struct {
	ReleaseName      string `json:"releaseName"`
	ReleaseNamespace string `json:"releaseNamespace"`
}

// listProfiles returns those that Sveltos has matched with this cluster.
func (b *rulebook) listProfiles(ctx context.Context) (profiles []sveltosProfile, failure error) {
	for _, server := range b.servers {
		isOurs := func(cluster corev1.ObjectReference) bool {
			if server == plan.User {
				// This is what Sveltos calls the cluster that it runs in.
				return cluster.Name == "mgmt"
			}
			return cluster.Namespace+"/"+cluster.Name == b.cluster.Name
		}
		for _, kind := range []string{"ClusterProfile", "Profile"} {
			listed, err := listAs[sveltosProfile](ctx, b.read.On(server), sveltosGroup, kind)
			failure = cmp.Or(failure, err)
			for _, profile := range listed {
				if slices.ContainsFunc(profile.Status.MatchingClusters, isOurs) {
					profiles = append(profiles, profile)
				}
			}
		}
	}
	return profiles, failure
}

func (b *rulebook) addSveltos(r *release, into *rules) error {
	profiles, failure := b.profiles()
	var faults []error
	for _, profile := range profiles {
		if slices.Contains(profile.Spec.HelmCharts, sveltosChart{r.record.Name, r.record.Namespace}) {
			into.drivers = append(into.drivers, deployers.Sveltos)
			faults = append(faults, into.add(profile.Spec.DriftExclusions))
		}
	}
	if len(faults) == 0 {
		into.ifSveltos = unreadRules(r, "Sveltos or a program of the same name",
			cmp.Or(failure, fmt.Errorf("its profile %w", deployers.ErrOutOfReach)))
	}
	return errors.Join(faults...)
}

// auditor warns of a release that Sveltos may have deployed under rules that we have not found.
func (d *draft) auditor() func(*plan.Live) plan.Audit {
	warning := d.rules.ifSveltos
	if warning.ID == "" {
		return nil
	}
	return func(live *plan.Live) plan.Audit {
		if mayBeSveltos(live) {
			return plan.Audit{Warnings: []report.Warning{warning}}
		}
		return plan.Audit{}
	}
}

// mayBeSveltos goes by the entry that holds Helm's marks, since many operators write under the same name.
func mayBeSveltos(live *plan.Live) bool {
	return owners.MayHold(live.ManagedFields, deployers.SveltosManager) &&
		slices.ContainsFunc(deployers.MetadataOf(live).ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == deployers.SveltosManager && deployers.Owns(entry, deployers.ReleaseNameKey)
		})
}
