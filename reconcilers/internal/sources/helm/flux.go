package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

const (
	fluxGroup = "helm.toolkit.fluxcd.io"
	// Flux shortens a release name that is longer than Helm allows.
	maxReleaseName = 53
)

// A fluxRelease is Flux's HelmRelease.
type fluxRelease struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ReleaseName      string `json:"releaseName"`
		TargetNamespace  string `json:"targetNamespace"`
		StorageNamespace string `json:"storageNamespace"`
		// KubeConfig is set if the release is in another cluster.
		KubeConfig     *struct{} `json:"kubeConfig"`
		Suspend        bool      `json:"suspend"`
		DriftDetection struct {
			Ignore []objects.TargetedPaths `json:"ignore"`
		} `json:"driftDetection"`
	} `json:"spec"`
}

func (f *fluxRelease) releaseName() string {
	name := f.Name
	if f.Spec.TargetNamespace != "" {
		name = f.Spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(f.Spec.ReleaseName, name); len(name) > maxReleaseName {
		digest := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%.40s-%x", name, digest[:6])
	}
	return name
}

// stores reports whether the HelmRelease keeps its records where those of a release are.
func (f *fluxRelease) stores(r *release) bool {
	return cmp.Or(f.Spec.StorageNamespace, f.Namespace) == r.stored.Namespace && f.releaseName() == r.name
}

// fluxOrigin is the HelmRelease that Flux has named in the labels of a release's objects.
func (r *release) fluxOrigin() (namespace, name string) {
	for _, o := range r.objects {
		if owner := deployers.FluxHelm.OwnerOf(o.Body); owner.Name != "" {
			return owner.Namespace, owner.Name
		}
	}
	return "", ""
}

func (b *rulebook) addFlux(ctx context.Context, r *release, into *rules) error {
	origin, err := b.findHelmRelease(ctx, r)
	if origin == nil {
		into.holdIfUnread(r, deployers.FluxHelm, err)
		return err
	}
	into.drivers = append(into.drivers, deployers.FluxHelm)
	if origin.Spec.Suspend {
		into.pause = plan.Paused(fmt.Sprintf("Flux's HelmRelease %s/%s is suspended", origin.Namespace, origin.Name))
	}
	into.storedByFlux = origin.stores(r) && cmp.Or(origin.Spec.TargetNamespace, origin.Namespace) == r.record.Namespace
	return into.add(origin.Spec.DriftDetection.Ignore)
}

// findHelmRelease returns nil and no error for a release that is not Flux's.
func (b *rulebook) findHelmRelease(ctx context.Context, r *release) (*fluxRelease, error) {
	namespace, name := r.fluxOrigin()
	// If these cannot be listed, the one that the labels name may still be readable.
	local, _ := b.helmReleases()
	if i := slices.IndexFunc(local, func(f fluxRelease) bool {
		if name != "" {
			return f.Spec.KubeConfig == nil && f.Namespace == namespace && f.Name == name
		}
		return f.Spec.KubeConfig == nil && f.stores(r)
	}); i >= 0 {
		return &local[i], nil
	}
	if name == "" {
		return nil, nil
	}
	var failure error
	for _, server := range b.servers {
		origin, err := getHelmRelease(ctx, b.read.On(server), namespace, name)
		if origin != nil && (origin.Spec.KubeConfig == nil) == (server == plan.User) {
			return origin, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, cmp.Or(failure, fmt.Errorf("the HelmRelease %s/%s %w", namespace, name, deployers.ErrOutOfReach))
}

func getHelmRelease(ctx context.Context, view plan.View, namespace, name string) (*fluxRelease, error) {
	kind, err := objects.ServedKind(ctx, view, fluxGroup, "HelmRelease")
	if errors.Is(err, plan.ErrNoAPI) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live, err := view.Get(ctx, kind, namespace, name)
	if live == nil {
		return nil, err
	}
	var origin fluxRelease
	if err := live.Decode(&origin); err != nil {
		return nil, err
	}
	return &origin, nil
}
