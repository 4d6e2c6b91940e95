// Package input reads and checks all that decides what is in a user cluster, so
// that a bad input stops a pass before its first write.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The objects of the user cluster that are inputs too.
const (
	MLANamespace       = "mla-system"
	EnvoyAgent         = "envoy-agent"
	EnvoyKey           = "envoy.yaml"
	EnvoyChecksum      = "checksum/config"
	AcceleratorWebhook = "kubermatic-machine-accelerator-footprint"
)

// EnvoyConfigMap holds the configuration of the envoy agent.
var EnvoyConfigMap = plan.ConfigMap.On(plan.User, metav1.NamespaceSystem, EnvoyAgent)

// A Cluster is everything that components are made from.
type Cluster struct {
	Settings
	Release api.Traits
	// Tag is that of KKP's own images.
	Tag  string
	Spec *api.ClusterSpec
	// Legacy adds the objects of the 2020 design.
	Legacy   bool
	CRDFiles build.CRDFiles
	// KeysOnMaster is set if SSH keys are kept on a master that we cannot reach.
	KeysOnMaster bool
	// KeysInDoubt is set if the seed's keys could not be compared with the master's.
	KeysInDoubt bool

	// KubernetesMinor is that of the running control plane.
	KubernetesMinor uint
	// APIServiceIP is that of the API server's Service.
	APIServiceIP netip.Addr
	// address is that of the API server, unless pods reach it through a tunnel.
	address         netip.AddrPort
	CoreDNSReplicas int32

	// What the seed holds. Each is set if a component that is on needs it.
	CA, OpenVPNCA, MLACA *certs.Authority
	CAUID                string
	CABundle             string
	SSHKeys              map[string][]byte
	// CSIConfig is nil if the provider has none.
	CSIConfig   []byte
	CloudConfig []byte

	// What the user cluster holds.
	Accelerated Fact[bool]
	ScrapeJobs  Fact[[]string]
	Envoy       Fact[Envoy]
	// Inhabitants must not be used until AwaitInhabitants, which is called once, has returned.
	Inhabitants
	AwaitInhabitants func() error
	// Peek reads one more object, for a decision that is seldom needed.
	Peek func(kind plan.Kind, namespace, name string) (*plan.Live, error)

	Platform Platform
	Warnings []report.Warning
}

// Envoy is the envoy agent as it is in the user cluster.
type Envoy struct {
	// ConfigMap is nil if it is absent.
	ConfigMap *plan.Live
	// Checksum is the one that the pods were started with; empty if they have none.
	Checksum string
}

// A Fact is something read from the user cluster. If reading it is forbidden,
// only the objects that depend on it fail.
type Fact[T any] struct {
	Value T
	Err   error
}

// Sources are what is known before Read.
type Sources struct {
	Target api.Target
	Files  Files
	Launch
}

// Read gathers a cluster's inputs.
func Read(ctx context.Context, read plan.Reader, from Sources) (*Cluster, error) {
	stored := from.Target.Cluster
	c := &Cluster{
		Settings: from.Settings,
		Release:  from.Release.Traits(),
		Tag:      from.Tag,
		Spec:     &stored.Spec,
		Legacy:   from.Target.Options.Legacy || from.Settings.OpenShift,
		CRDFiles: from.Files.crds,

		KeysOnMaster: !from.Target.HasMaster && !from.Target.Configuration.SSHKeysDisabled(),
		KeysInDoubt:  read.Failed(api.SSHKeysReconciler),
	}
	derive := c.deriveKubernetes
	if c.OpenShift {
		derive = c.deriveOpenShift
	}
	if err := derive(from); err != nil {
		return nil, fmt.Errorf("%s %s: %w", api.ClusterKind.Name, stored.Name, err)
	}
	if lb := c.Spec.KubeLB; c.Release.GatewayCRDs && lb.Enabled && lb.EnableGatewayAPI {
		c.Warnings = append(c.Warnings, report.Warning{
			ID: "GatewayCRDsUnchecked", Message: fmt.Sprintf("the seven Gateway API CRDs that KKP %s keeps for KubeLB are not checked", from.Release),
		})
	}
	if err := c.readSeed(ctx, read, stored); err != nil {
		return nil, err
	}
	return c, c.readUser(ctx, read)
}

func (c *Cluster) deriveKubernetes(from Sources) error {
	stored := from.Target.Cluster
	version, err := utilversion.ParseGeneric(cmp.Or(stored.Status.Versions.ControlPlane, c.Spec.Version))
	if err != nil {
		return fmt.Errorf("its version: %w", err)
	}
	c.KubernetesMinor = version.Minor()

	blocks := c.Spec.ClusterNetwork.Services.CIDRBlocks
	if len(blocks) == 0 {
		return errors.New("spec.clusterNetwork.services.cidrBlocks is empty")
	}
	services, err := netip.ParsePrefix(blocks[0])
	if err != nil {
		return fmt.Errorf("spec.clusterNetwork.services.cidrBlocks: %w", err)
	}
	c.APIServiceIP = services.Masked().Addr().Next()

	if stored.Tunneling() {
		_, err = netip.ParseAddr(c.TunnelingAgentIP)
	} else {
		c.address, err = netip.ParseAddrPort(net.JoinHostPort(stored.Status.Address.IP, strconv.Itoa(int(stored.Status.Address.Port))))
	}
	if err != nil {
		return fmt.Errorf("the address of its API server: %w", err)
	}
	return c.deriveCoreDNSReplicas()
}

// APIServer is where pods reach the API server.
func (c *Cluster) APIServer() (ip string, port int32) {
	if c.address.IsValid() {
		return c.address.Addr().String(), int32(c.address.Port())
	}
	return c.TunnelingAgentIP, int32(c.APIServerPort)
}

func (c *Cluster) deriveCoreDNSReplicas() error {
	older := c.Spec.ClusterNetwork.CoreDNSReplicas
	newer := cmp.Or(c.Spec.ComponentsOverride.CoreDNS, &api.Override{}).Replicas
	if older != nil && newer != nil && *older != *newer {
		return fmt.Errorf("spec.clusterNetwork.coreDNSReplicas is %d, but spec.componentsOverride.coreDNS.replicas is %d", *older, *newer)
	}
	c.CoreDNSReplicas = *cmp.Or(newer, older, new(int32(2)))
	return nil
}

// Image moves an image to the cluster's registry.
func (c *Cluster) Image(image string) string { return api.RewriteImage(image, c.Registry) }

// SeedHost is the name of a Service in the control-plane namespace.
func (c *Cluster) SeedHost(service string) string {
	return service + "." + c.Namespace + ".svc.cluster.local"
}

// MayAccelerate reports whether the accelerator webhooks apply to the cluster.
func (c *Cluster) MayAccelerate() bool {
	return c.Release.Accelerators && c.Spec.Cloud.ProviderName == "kubevirt"
}
