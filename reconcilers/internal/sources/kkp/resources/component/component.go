// Package component lists what KKP keeps in a user cluster, one file for each
// component. Names, rules and their order are KKP's, slips included: anything
// else would be drift.
package component

import (
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	kubeSystem = metav1.NamespaceSystem
	critical   = "system-cluster-critical"
	nameLabel  = "app.kubernetes.io/name"
	// read is the usual order of the verbs that only read.
	read = "get list watch"
)

// objects is what a component wants to exist, and to be gone.
type objects = []*build.Object

// A component returns nothing for what KKP leaves behind once it is switched off.
type component func(c *input.Cluster) objects

// Fixed returns what a cluster should have, and should not, whatever its inhabitants.
func Fixed(c *input.Cluster) []*build.Object {
	components := []component{
		machineController, machineMutation, controlPlaneRBAC, sshAgent, metricsServer, openVPN, externalAdmin, legacy,
	}
	if c.OpenShift {
		// The design that knew OpenShift deleted nothing.
		return slices.DeleteFunc(collect(c, append(components, openShift)), (*build.Object).IsUnwanted)
	}
	return collect(c, append(components,
		builtinNamespaces, apiEndpoint, caBundle, cloudInit, machineValidation, accelerators, operatingSystemManager, applications,
		coreDNS, nodeLocalDNS, konnectivity, envoyAgent, networkPolicies, dashboard, gatekeeper, mla, csi, access,
	))
}

// WithDerived adds what follows from the cluster's inhabitants, but for DashboardBindings.
func WithDerived(c *input.Cluster, fixed []*build.Object) []*build.Object {
	if c.OpenShift {
		return fixed
	}
	all := slices.Concat(fixed, nodeLabels(c), flatcar(c))
	return append(all, clonedRoles(c, all)...)
}

// Foreseen names the objects that are checked whatever the inhabitants turn out to be.
func Foreseen(c *input.Cluster, fixed []*build.Object) []plan.Ref {
	var refs []plan.Ref
	for _, object := range slices.Concat(fixed, when(!c.OpenShift, formerFlatcar(c)...)) {
		refs = append(refs, object.Ref())
	}
	return refs
}

func collect(c *input.Cluster, components []component) objects {
	var all objects
	for _, component := range components {
		all = append(all, component(c)...)
	}
	return all
}

// constantBy builds objects that depend on one trait of the release once for each of its values.
func constantBy(objectsOf func(trait bool) objects) func(trait bool) objects {
	with, without := sync.OnceValue(func() objects { return objectsOf(true) }), sync.OnceValue(func() objects { return objectsOf(false) })
	return func(trait bool) objects {
		if trait {
			return with()
		}
		return without()
	}
}

// when keeps the items if a condition holds.
func when[T any](condition bool, items ...T) []T {
	if !condition {
		return nil
	}
	return items
}

// seedWebhook is the address of a webhook that runs beside the control plane.
func seedWebhook(c *input.Cluster, service, portAndPath string) admissionv1.WebhookClientConfig {
	return build.AtURL("https://"+c.SeedHost(service)+"."+portAndPath, c.CA.PEM)
}

// ipFamilyPolicy is nil, and left alone, unless the cluster has both families.
func ipFamilyPolicy(c *input.Cluster) *corev1.IPFamilyPolicy {
	if c.Spec.ClusterNetwork.IPFamily != "IPv4+IPv6" {
		return nil
	}
	return new(corev1.IPFamilyPolicyPreferDualStack)
}

// generatedBy is the annotation of a CRD that controller-gen made.
func generatedBy(version string) build.Labels {
	return build.Labels{"controller-gen.kubebuilder.io/version": version}
}

func clientLayout() build.Layout {
	return build.Layout{Certificate: []string{"client.crt"}, Key: []string{"client.key"}, CA: []string{"ca.crt"}}
}

func servingLayout() build.Layout {
	return build.Layout{Certificate: []string{"serving.crt", corev1.TLSCertKey}, Key: []string{"serving.key", corev1.TLSPrivateKeyKey}}
}
