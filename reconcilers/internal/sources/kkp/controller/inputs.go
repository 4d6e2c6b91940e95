package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// The objects in the control-plane namespace that the Deployment depends on.
const (
	kubeconfigSecret      = "internal-admin-kubeconfig"
	caBundleConfigMap     = "ca-bundle"
	credentialsSecret     = "cloud-credentials"
	infraKubeconfigSecret = "cloud-controller-manager-infra-kubeconfig"

	konnectivityService = "konnectivity-server"
	openVPNService      = "openvpn-server"
	mlaGatewayService   = "mla-gateway-ext"
)

// inputs are what every cluster's controller depends on. What only some need
// is read where it is used.
type inputs struct {
	read     plan.Reader
	cluster  *api.Cluster
	provider string

	manager    *api.SeedManager
	config     *api.Configuration
	seed       *api.Seed
	datacenter api.Datacenter
	// community rules out what only the Enterprise Edition has.
	community bool

	// live is the Deployment; nil if it is absent.
	live    *plan.Live
	verdict api.Verdict
	release api.Traits
}

func (r Reconciler) readInputs(ctx context.Context, read plan.Reader) (*inputs, error) {
	in := &inputs{read: read, cluster: r.Cluster}
	switch providers := r.Cluster.Spec.Cloud.Providers; len(providers) {
	case 0:
	case 1:
		in.provider = providers[0]
	default:
		return nil, fmt.Errorf("spec.cloud of Cluster %s has several providers: %s", r.Cluster.Name, strings.Join(providers, ", "))
	}

	var reads parallel.WaitGroup
	var errs [4]error
	reads.Go(func() { in.manager, errs[0] = r.ReadSeedManager(ctx, read) })
	reads.Go(func() { in.config, errs[1] = r.ReadConfiguration(ctx, read, plan.Seed) })
	reads.Go(func() { in.seed, errs[2] = r.ReadSeed(ctx, read) })
	in.live, errs[3] = read.Get(ctx, r.Cluster.OnSeed(plan.Deployment, api.ControllerDeployment))
	reads.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	in.datacenter = in.seed.Spec.Datacenters[r.Cluster.Spec.Cloud.Datacenter].Spec
	in.verdict = r.GuardSeed(in.manager, in.live)
	in.release = in.verdict.Release.Traits()
	edition := r.Configuration.Status.KubermaticEdition
	in.community = edition == api.CommunityEdition || edition == "" && in.manager.Community
	return in, nil
}

// argumentRefs foresees what the arguments will read, to spare round trips.
func (r Reconciler) argumentRefs() []plan.Ref {
	var refs []plan.Ref
	if ref := backupLocation(r.Cluster); ref.Name != "" {
		refs = append(refs, ref)
	}
	if r.Cluster.Tunneling() {
		return refs
	}
	tunnel := openVPNService
	if r.Cluster.Spec.ClusterNetwork.KonnectivityEnabled {
		tunnel = konnectivityService
	}
	if mla := r.Cluster.Spec.MLA; mla != nil && (mla.MonitoringEnabled || mla.LoggingEnabled) {
		refs = append(refs, r.Cluster.OnSeed(plan.Service, mlaGatewayService))
	}
	return append(refs, r.Cluster.OnSeed(plan.Service, tunnel))
}

// podRefs foresees what the rest of the pod will read.
func (r Reconciler) podRefs() []plan.Ref {
	cluster, cloud := r.Cluster, r.Cluster.Spec.Cloud
	refs := []plan.Ref{cluster.OnSeed(plan.Secret, kubeconfigSecret), cluster.OnSeed(plan.ConfigMap, caBundleConfigMap)}
	if !slices.Contains(cloud.Providers, "bringyourown") && !slices.Contains(cloud.Providers, "edge") {
		refs = append(refs, cluster.OnSeed(plan.Secret, credentialsSecret))
	}
	if slices.Contains(cloud.Providers, kubeVirt) {
		refs = append(refs, cluster.OnSeed(plan.Secret, infraKubeconfigSecret))
	}
	if ref, ok := vSphereCredentials(cluster); ok {
		refs = append(refs, ref)
	}
	return refs
}

// backupLocation is in KKP's default namespace, wherever KKP is installed.
func backupLocation(cluster *api.Cluster) plan.Ref {
	return api.BackupLocationKind.On(plan.Seed, api.DefaultNamespace, cluster.Spec.BackupConfig.BackupStorageLocation.Name)
}

func vSphereCredentials(cluster *api.Cluster) (plan.Ref, bool) {
	ref := cluster.Spec.Cloud.VSphere.CredentialsReference
	return plan.Secret.On(plan.Seed, ref.Namespace, ref.Name), ref.Namespace != "" && ref.Name != ""
}

// port is where the nodes reach a Service of the control plane. One without a
// node port gives 0, as in KKP.
func (in *inputs) port(ctx context.Context, service string, tunneled int32) (string, error) {
	if in.cluster.Tunneling() {
		return fmt.Sprint(tunneled), nil
	}
	ref := in.cluster.OnSeed(plan.Service, service)
	live, err := plan.Require(ctx, in.read, ref)
	if err != nil {
		return "", err
	}
	ports, _ := live.Field("spec", "ports").([]any)
	if len(ports) == 0 {
		return "", fmt.Errorf("%s has no port", ref)
	}
	first, _ := ports[0].(plan.Body)
	nodePort, _ := first["nodePort"].(int64)
	return fmt.Sprint(nodePort), nil
}

func (in *inputs) seedHasZones(ctx context.Context) (bool, error) {
	nodes, err := in.read.On(plan.Seed).List(ctx, plan.Query{Kind: plan.Node, Labels: api.ZoneLabel, MetadataOnly: true, Limit: 1})
	return len(nodes) > 0, err
}

// countsAccelerators reports whether the project's quota accounts for GPUs.
func (in *inputs) countsAccelerators(ctx context.Context) (bool, error) {
	project := in.cluster.Labels[api.ProjectLabel]
	if in.community || project == "" || !in.release.Accelerators {
		return false, nil
	}
	selector := labels.Set{"subject-kind": "project", "subject-name": project}
	quotas, err := in.read.On(plan.Seed).List(ctx, plan.Query{Kind: api.ResourceQuotaKind, Labels: selector.String()})
	if errors.Is(err, plan.ErrNoAPI) {
		return false, nil
	}
	return slices.ContainsFunc(quotas, func(quota *plan.Live) bool {
		return quota.GetDeletionTimestamp() == nil &&
			quota.Text("spec", "subject", "kind") == "project" && quota.Text("spec", "subject", "name") == project &&
			quota.Text("metadata", "annotations", "accelerators.kubermatic.io/accounting-enabled") == "true"
	}), err
}

// infraNamespace is where a KubeVirt datacenter keeps all machines, if it does.
func (in *inputs) infraNamespace() (name string, shared bool) {
	if dc := in.datacenter.KubeVirt; in.provider == kubeVirt && dc != nil {
		return dc.NamespacedMode.Name, dc.NamespacedMode.Enabled
	}
	return "", false
}
