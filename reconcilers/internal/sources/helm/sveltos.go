package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	sveltosGroup  = "config.projectsveltos.io"
	sveltosOptOut = "projectsveltos.io/driftDetectionIgnore"
	// sveltosManager is the name of Sveltos's program, and its only trace on a release.
	sveltosManager = "manager"
)

// A sveltosProfile is a ClusterProfile or a Profile.
type sveltosProfile struct {
	Spec struct {
		HelmCharts      []sveltosChart  `json:"helmCharts"`
		DriftExclusions []targetedPaths `json:"driftExclusions"`
	} `json:"spec"`
	Status struct {
		MatchingClusters []corev1.ObjectReference `json:"matchingClusters"`
	} `json:"status"`
}

type sveltosChart struct {
	ReleaseName      string `json:"releaseName"`
	ReleaseNamespace string `json:"releaseNamespace"`
}

// listProfiles leaves out those that Sveltos has matched with other clusters only.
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
				if matched := profile.Status.MatchingClusters; len(matched) == 0 || slices.ContainsFunc(matched, isOurs) {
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
			faults = append(faults, into.add(profile.Spec.DriftExclusions))
		}
	}
	if len(faults) == 0 {
		into.ifSveltos = unreadRules(r, "Sveltos or a program of the same name",
			cmp.Or(failure, errors.New("its profile is in no cluster that this run reaches")))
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
		// Many operators have the same name, so the entry must be the one that holds Helm's marks.
		if bytes.Contains(live.ManagedFields, []byte(`"`+sveltosManager+`"`)) {
			for _, manager := range owners.Read(plan.Kind{}, live.ManagedFields).Of(objects.PathOf("metadata", "annotations", nameAnnotation)) {
				if manager.Name == sveltosManager {
					return plan.Audit{Warnings: []report.Warning{warning}}
				}
			}
		}
		return plan.Audit{}
	}
}
