package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// Settings are the arguments that the usercluster-controller runs with.
type Settings struct {
	Namespace, ClusterName string
	ClusterURL             string
	Registry               string
	DNSClusterIP           string

	NodeLocalDNS, SSHAgent, NetworkPolicies bool

	Konnectivity          bool
	KonnectivityHost      string
	KonnectivityPort      int
	KonnectivityKeepalive string
	OpenVPNPort           int
	// TunnelingAgentIP is empty if there is no envoy agent.
	TunnelingAgentIP string
	APIServerPort    int

	OPA, OPAMutation bool
	OPATimeout       int

	Monitoring, Logging bool
	MLAGatewayURL       string
	ScrapePrefix        string

	Provider                      string
	NutanixCSI                    bool
	Migrating, MigrationCompleted bool
	AcceleratorQuota              bool
	OpenShift                     bool

	OwnerEmail                            string
	UpdateWindowStart, UpdateWindowLength string
	// nodeLabels is JSON.
	nodeLabels string

	version string
}

// EnvoyStatsPort is where the envoy agent serves its metrics.
const EnvoyStatsPort = 8002

func (s *Settings) flags() *flag.FlagSet {
	f := flag.NewFlagSet("", flag.ContinueOnError)
	f.StringVar(&s.Namespace, "namespace", "", "")
	f.StringVar(&s.ClusterName, "cluster-name", "", "")
	f.StringVar(&s.ClusterURL, "cluster-url", "", "")
	f.StringVar(&s.version, "version", "", "")
	f.StringVar(&s.Registry, "overwrite-registry", "", "")
	f.StringVar(&s.DNSClusterIP, "dns-cluster-ip", "", "")
	f.BoolVar(&s.NodeLocalDNS, "node-local-dns-cache", false, "")
	f.BoolVar(&s.SSHAgent, "enable-ssh-key-agent", false, "")
	f.BoolVar(&s.NetworkPolicies, "enable-network-policies", false, "")
	f.BoolVar(&s.Konnectivity, "konnectivity-enabled", false, "")
	f.StringVar(&s.KonnectivityHost, "konnectivity-server-host", "", "")
	f.IntVar(&s.KonnectivityPort, "konnectivity-server-port", 6443, "")
	f.StringVar(&s.KonnectivityKeepalive, "konnectivity-keepalive-time", "1m", "")
	f.IntVar(&s.OpenVPNPort, "openvpn-server-port", 0, "")
	f.StringVar(&s.TunnelingAgentIP, "tunneling-agent-ip", "", "")
	f.IntVar(&s.APIServerPort, "kas-secure-port", 6443, "")
	f.BoolVar(&s.OPA, "opa-integration", false, "")
	f.BoolVar(&s.OPAMutation, "enable-mutation", false, "")
	f.IntVar(&s.OPATimeout, "opa-webhook-timeout", 1, "")
	f.BoolVar(&s.Monitoring, "user-cluster-monitoring", false, "")
	f.BoolVar(&s.Logging, "user-cluster-logging", false, "")
	f.StringVar(&s.MLAGatewayURL, "mla-gateway-url", "", "")
	f.StringVar(&s.ScrapePrefix, "monitoring-agent-scrape-config-prefix", "monitoring-scraping", "")
	f.StringVar(&s.Provider, "cloud-provider-name", "", "")
	f.BoolVar(&s.NutanixCSI, "nutanix-csi-enabled", false, "")
	f.BoolVar(&s.Migrating, "ccm-migration", false, "")
	f.BoolVar(&s.MigrationCompleted, "ccm-migration-completed", false, "")
	f.BoolVar(&s.AcceleratorQuota, "kubevirt-accelerator-quota", false, "")
	f.StringVar(&s.OwnerEmail, "owner-email", "", "")
	f.StringVar(&s.UpdateWindowStart, "update-window-start", "", "")
	f.StringVar(&s.UpdateWindowLength, "update-window-length", "", "")
	f.StringVar(&s.nodeLabels, "node-labels", "", "")
	f.BoolVar(&s.OpenShift, "openshift", false, "")
	return f
}

// ParseSettings reads the controller's arguments, passing over those that select
// no object.
func ParseSettings(args []string, cluster *api.Cluster) (Settings, error) {
	var s Settings
	given := api.ParseFlags(args)
	var err error
	s.flags().VisitAll(func(f *flag.Flag) {
		if value, ok := given[f.Name]; ok && f.Value.Set(value) != nil {
			err = cmp.Or(err, fmt.Errorf("-%s cannot be %q", f.Name, value))
		}
	})
	if err != nil {
		return s, err
	}
	// The kubelet would expand it.
	s.Namespace = strings.ReplaceAll(s.Namespace, "$(NAMESPACE)", cluster.Status.NamespaceName)
	if s.OpenShift = s.OpenShift || cluster.Annotations[openShiftAnnotation] != ""; s.OpenShift {
		s = s.asOf2020()
	}
	return s, s.validate()
}

// asOf2020 keeps what the design that knew OpenShift had. It had no switches.
func (s *Settings) asOf2020() Settings {
	return Settings{
		Namespace: s.Namespace, ClusterName: s.ClusterName, ClusterURL: s.ClusterURL, version: s.version,
		DNSClusterIP: s.DNSClusterIP, OpenVPNPort: s.OpenVPNPort, TunnelingAgentIP: s.TunnelingAgentIP, Provider: s.Provider,
		SSHAgent: true, OpenShift: true,
	}
}

func (s *Settings) validate() error {
	_, versionErr := utilversion.ParseGeneric(s.version)
	switch {
	case s.Namespace == "":
		return errors.New("-namespace is missing")
	case s.Host() == "":
		return errors.New("-cluster-url is missing or has no host")
	case versionErr != nil:
		return fmt.Errorf("-version: %w", versionErr)
	case !isIP(s.DNSClusterIP):
		return fmt.Errorf("-dns-cluster-ip %q is not an IP address", s.DNSClusterIP)
	case s.TunnelingAgentIP != "" && !isIP(s.TunnelingAgentIP):
		return fmt.Errorf("-tunneling-agent-ip %q is not an IP address", s.TunnelingAgentIP)
	case s.OpenShift && s.OpenVPNPort == 0:
		return errors.New("-openvpn-server-port is missing, and OpenShift clusters always use OpenVPN")
	case !s.Konnectivity && s.OpenVPNPort == 0:
		return errors.New("-openvpn-server-port is missing, and konnectivity is off")
	case s.APIServerPort == EnvoyStatsPort, s.TunnelingAgentIP != "" && !s.Konnectivity && s.OpenVPNPort == EnvoyStatsPort:
		return fmt.Errorf("port %d is taken by the envoy agent's metrics", EnvoyStatsPort)
	case s.nodeLabels != "" && json.Unmarshal([]byte(s.nodeLabels), new(map[string]string)) != nil:
		return fmt.Errorf("-node-labels %q is not a JSON map of strings", s.nodeLabels)
	case (s.Monitoring || s.Logging) && s.MLAGatewayURL == "":
		return errors.New("-mla-gateway-url is missing, and monitoring or logging is on")
	}
	return nil
}

// NodeLabels are those that every Node gets.
func (s *Settings) NodeLabels() (labels map[string]string) {
	// ParseSettings has refused any text but the empty one that this fails on.
	_ = json.Unmarshal([]byte(s.nodeLabels), &labels)
	return labels
}

// Host is that of ClusterURL.
func (s *Settings) Host() string {
	address, err := url.Parse(s.ClusterURL)
	if err != nil {
		return ""
	}
	return address.Hostname()
}

func isIP(address string) bool {
	_, err := netip.ParseAddr(address)
	return err == nil
}

// ControllerArgs returns the controller's arguments, which its Deployment wraps
// in those of a program that waits for the API server.
func ControllerArgs(deployment *plan.Live) ([]string, error) {
	container := api.ControllerContainer(deployment)
	if container == nil {
		return nil, fmt.Errorf("there is no container %s", api.ControllerDeployment)
	}
	outer, _, _ := unstructured.NestedStringSlice(container.Object, "args")
	command, wrapped := api.ParseFlags(outer)["command"]
	if !wrapped {
		return outer, nil
	}
	var inner struct {
		Args []string `json:"args"`
	}
	if err := json.Unmarshal([]byte(command), &inner); err != nil {
		return nil, fmt.Errorf("-command: %w", err)
	}
	return inner.Args, nil
}
