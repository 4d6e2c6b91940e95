package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

const openVPNPort = 1194

// commandLine collects arguments. KKP compares them as one string, so their
// order counts, and so does whether a value is joined to its flag.
type commandLine []string

func (c *commandLine) add(args ...string) { *c = append(*c, args...) }

func (c *commandLine) addIf(wanted bool, args ...string) {
	if wanted {
		c.add(args...)
	}
}

func boolFlag(name string, value bool) string { return name + "=" + strconv.FormatBool(value) }

func (in *inputs) arguments(ctx context.Context) ([]string, error) {
	var args commandLine
	for _, group := range []func(context.Context, *commandLine) error{
		in.basicArguments, in.backupArguments, in.accessArguments, in.networkArguments,
		in.featureArguments, in.kubeVirtArguments, in.mlaArguments, in.nodeArguments,
	} {
		if err := group(ctx, &args); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (in *inputs) basicArguments(_ context.Context, args *commandLine) error {
	spec, status := &in.cluster.Spec, &in.cluster.Status
	dnsIP, err := dnsAddress(spec.ClusterNetwork.Services.CIDRBlocks)
	if err != nil {
		return fmt.Errorf("spec.clusterNetwork.services.cidrBlocks of Cluster %s: %w", in.cluster.Name, err)
	}
	version, err := fullVersion(status.Versions.ControlPlane)
	if err != nil {
		return fmt.Errorf("status.versions.controlPlane of Cluster %s: %w", in.cluster.Name, err)
	}
	args.add(
		"-kubeconfig", kubeconfigDir+"/kubeconfig",
		"-metrics-listen-address", fmt.Sprint("0.0.0.0:", metricsPort),
		"-health-listen-address", fmt.Sprint("0.0.0.0:", healthPort),
		"-namespace", "$(NAMESPACE)",
		"-cluster-url", status.Address.URL,
		"-cluster-name", in.cluster.Name,
		"-dns-cluster-ip", dnsIP,
		"-overwrite-registry", in.manager.Registry,
		"-version", version,
		"-application-cache", cacheDir,
		boolFlag("-opa-integration", spec.OPAIntegration.Enabled),
		"-ca-bundle="+caBundleDir+"ca-bundle.pem",
		boolFlag("-node-local-dns-cache", ptr.Deref(spec.ClusterNetwork.NodeLocalDNSCacheEnabled, true)),
	)
	for _, network := range spec.MachineNetworks {
		args.add("--ipam-controller-network", network.CIDR+","+network.Gateway+","+strings.Join(network.DNSServers, ","))
	}
	return nil
}

func (in *inputs) backupArguments(ctx context.Context, args *commandLine) error {
	ref := backupLocation(in.cluster)
	if ref.Name == "" {
		return nil
	}
	location, err := in.read.Get(ctx, ref)
	if errors.Is(err, plan.ErrNoAPI) {
		return nil
	}
	args.addIf(location != nil, "-cluster-backup-storage-location="+ref.Name)
	args.addIf(location.Field("spec", "credential") != nil, "-cluster-backup-credential-secret="+location.Text("spec", "credential", "name"))
	return err
}

func (in *inputs) accessArguments(_ context.Context, args *commandLine) error {
	email := in.cluster.Status.UserEmail
	args.addIf(email != "", "-owner-email", email)
	args.addIf(!in.config.SSHKeysDisabled(), boolFlag("-enable-ssh-key-agent", ptr.Deref(in.cluster.Spec.EnableUserSSHKeyAgent, true)))
	args.addIf(in.cluster.Spec.DebugLog, "-log-debug=true")
	return nil
}

func (in *inputs) networkArguments(ctx context.Context, args *commandLine) error {
	spec := &in.cluster.Spec
	if spec.ClusterNetwork.KonnectivityEnabled {
		port, err := in.port(ctx, konnectivityService, in.cluster.Status.Address.Port)
		if err != nil {
			return err
		}
		args.add(
			"-konnectivity-enabled=true",
			"-konnectivity-server-host", in.host("konnectivity-server"),
			"-konnectivity-server-port", port,
			"-konnectivity-keepalive-time", cmp.Or(spec.ComponentsOverride.KonnectivityProxy.KeepaliveTime, "1m"),
		)
	} else {
		port, err := in.port(ctx, openVPNService, openVPNPort)
		if err != nil {
			return err
		}
		args.add("-openvpn-server-port", port)
	}
	args.addIf(spec.Features["kubeSystemNetworkPolicies"], "-enable-network-policies")
	args.addIf(in.cluster.Tunneling(),
		"-tunneling-agent-ip", cmp.Or(spec.ClusterNetwork.TunnelingAgentIP, in.manager.TunnelingAgentIP), "-kas-secure-port", "6443")
	return nil
}

func (in *inputs) featureArguments(_ context.Context, args *commandLine) error {
	spec := &in.cluster.Spec
	window, opa := spec.UpdateWindow, spec.OPAIntegration
	args.add("-cloud-provider-name", in.provider)
	args.addIf(spec.Cloud.Nutanix.CSI != nil, "-nutanix-csi-enabled=true")
	args.addIf(window.Start != "" && window.Length != "", "-update-window-start", window.Start, "-update-window-length", window.Length)
	if timeout := opa.WebhookTimeoutSeconds; timeout != nil {
		args.add("-opa-webhook-timeout", fmt.Sprint(*timeout))
	}
	args.addIf(opa.Enabled, boolFlag("-enable-mutation", opa.ExperimentalEnableMutation))
	return nil
}

func (in *inputs) kubeVirtArguments(ctx context.Context, args *commandLine) error {
	if in.provider != kubeVirt {
		return nil
	}
	namespace, shared := in.infraNamespace()
	accelerators, err := in.countsAccelerators(ctx)
	args.add("-kv-vmi-eviction-controller", "-kv-infra-kubeconfig", infraKubeconfigDir+"/infra-kubeconfig")
	args.addIf(shared, "-kv-infra-namespace", namespace)
	args.addIf(accelerators, "-kubevirt-accelerator-quota")
	return err
}

func (in *inputs) mlaArguments(ctx context.Context, args *commandLine) error {
	mla := in.cluster.Spec.MLA
	if !in.manager.MLA || mla == nil {
		return nil
	}
	args.add(boolFlag("-user-cluster-monitoring", mla.MonitoringEnabled), boolFlag("-user-cluster-logging", mla.LoggingEnabled))
	if !mla.MonitoringEnabled && !mla.LoggingEnabled {
		return nil
	}
	port, err := in.port(ctx, mlaGatewayService, in.cluster.Status.Address.Port)
	args.add("-mla-gateway-url", "https://"+net.JoinHostPort(in.host("mla-gateway"), port))
	return err
}

func (in *inputs) nodeArguments(_ context.Context, args *commandLine) error {
	cluster := in.cluster
	migrated := cluster.Status.Conditions["CSIKubeletMigrationCompleted"].Status == corev1.ConditionTrue
	migrating := metav1.HasAnnotation(cluster.ObjectMeta, "ccm-migration.k8c.io/migration-needed") &&
		metav1.HasAnnotation(cluster.ObjectMeta, "csi-migration.k8c.io/migration-needed")
	args.addIf(migrating && !migrated, "-ccm-migration")
	args.addIf(migrated, "-ccm-migration-completed")

	labels := maps.Clone(cluster.Labels)
	for _, internal := range []string{api.WorkerLabel, api.ProjectLabel, "is-credential-preset"} {
		delete(labels, internal)
	}
	encoded, err := json.Marshal(labels)
	args.addIf(len(labels) > 0, "-node-labels", string(encoded))
	args.addIf(cluster.Spec.Kyverno.Enabled, "-kyverno-enabled")
	return err
}

// host names a service of the control plane. Tunneling routes by that name.
func (in *inputs) host(service string) string {
	if in.cluster.Tunneling() {
		return service + "." + in.cluster.Status.Address.ExternalName
	}
	return in.cluster.Status.Address.ExternalName
}

// dnsAddress adds ten to the last byte of the first range, with no carry.
func dnsAddress(serviceRanges []string) (string, error) {
	if len(serviceRanges) == 0 {
		return "", errors.New("there is none")
	}
	_, network, err := net.ParseCIDR(serviceRanges[0])
	if err != nil {
		return "", err
	}
	network.IP[len(network.IP)-1] += 10
	return network.IP.String(), nil
}

// fullVersion spells a version with three numbers and no "v".
func fullVersion(version string) (string, error) {
	numbers, suffix := strings.TrimPrefix(version, "v"), ""
	if i := strings.IndexAny(numbers, "-+"); i >= 0 {
		numbers, suffix = numbers[:i], numbers[i:]
	}
	var parts [3]uint64
	for i, text := range strings.SplitN(numbers, ".", len(parts)) {
		var err error
		if parts[i], err = strconv.ParseUint(text, 10, 64); err != nil {
			return "", fmt.Errorf("%q is not a version", version)
		}
	}
	return fmt.Sprintf("%d.%d.%d%s", parts[0], parts[1], parts[2], suffix), nil
}
