package input

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
)

const (
	caSecret        = "ca"
	openVPNCASecret = "openvpn-ca"
	mlaCASecret     = "mla-gateway-ca"
	caBundle        = "ca-bundle"
	cloudConfig     = "cloud-config"
	csiConfig       = "cloud-config-csi"
	configKey       = "config"
	// CABundleKey is the key of the CA bundle on both servers.
	CABundleKey = "ca-bundle.pem"
)

// Expected names the inputs on the seed that the Cluster suggests, so that they
// can be fetched together with the settings, which have the last word.
func Expected(target api.Target) []plan.Ref {
	stored, spec := target.Cluster, &target.Cluster.Spec
	mla := cmp.Or(spec.MLA, &api.MLA{})
	guess := Cluster{Spec: spec, Legacy: target.Options.Legacy, Settings: Settings{
		Konnectivity: spec.ClusterNetwork.KonnectivityEnabled,
		SSHAgent:     true,
		Monitoring:   mla.MonitoringEnabled,
		Logging:      mla.LoggingEnabled,
		Provider:     spec.Cloud.ProviderName,
		NutanixCSI:   spec.Cloud.Nutanix.CSI != nil,
	}}
	return refsOf(guess.seedInputs(stored, time.Time{}))
}

// A seedInput is an object on the seed and what to take from it.
type seedInput struct {
	ref      plan.Ref
	optional bool
	take     func(origin string, live *plan.Live) error
}

func refsOf(inputs []seedInput) []plan.Ref {
	refs := make([]plan.Ref, len(inputs))
	for i, input := range inputs {
		refs[i] = input.ref
	}
	return refs
}

func (c *Cluster) seedInputs(stored *api.Cluster, now time.Time) []seedInput {
	authority := func(name string, into **certs.Authority) seedInput {
		return seedInput{ref: stored.OnSeed(plan.Secret, name), take: func(origin string, live *plan.Live) (err error) {
			if name == caSecret {
				c.CAUID = string(live.GetUID())
			}
			*into, err = certs.NewAuthority(origin, live.SecretData(), now)
			return err
		}}
	}
	inputs := []seedInput{authority(caSecret, &c.CA)}
	if !c.OpenShift {
		inputs = append(inputs, seedInput{ref: stored.OnSeed(plan.ConfigMap, caBundle), take: c.takeCABundle})
	}
	if c.SSHAgent {
		inputs = append(inputs, seedInput{ref: stored.OnSeed(plan.Secret, api.SSHKeysSecret), optional: true, take: c.takeSSHKeys})
	}
	if !c.Konnectivity {
		inputs = append(inputs, authority(openVPNCASecret, &c.OpenVPNCA))
	}
	if c.Monitoring || c.Logging {
		inputs = append(inputs, authority(mlaCASecret, &c.MLACA))
	}
	if name := c.csiSecret(); name != "" {
		inputs = append(inputs, seedInput{ref: stored.OnSeed(plan.Secret, name), take: c.takeCSIConfig})
	}
	if c.Legacy {
		// Today's Secret outranks the ConfigMap of 2020.
		for _, kind := range []plan.Kind{plan.ConfigMap, plan.Secret} {
			inputs = append(inputs, seedInput{ref: stored.OnSeed(kind, cloudConfig), optional: true, take: c.takeCloudConfig})
		}
	}
	return inputs
}

// csiSecret is empty if the provider's CSI driver gets no configuration from KKP.
func (c *Cluster) csiSecret() string {
	switch provider := c.Provider; {
	case c.Spec.DisableCSIDriver || c.OpenShift:
		return ""
	case provider == "azure", provider == "openstack":
		return cloudConfig
	case provider == "vsphere", provider == "vmwareclouddirector", provider == "nutanix" && c.NutanixCSI:
		return csiConfig
	}
	return ""
}

func (c *Cluster) readSeed(ctx context.Context, read plan.Reader, stored *api.Cluster) error {
	inputs := c.seedInputs(stored, read.Now())
	read.Prefetch(ctx, refsOf(inputs)...)
	for _, input := range inputs {
		origin := input.ref.String() + " on the seed"
		live, err := read.Get(ctx, input.ref)
		switch {
		case err != nil:
		case live != nil:
			err = input.take(origin, live)
		case !input.optional:
			err = fmt.Errorf("%s is missing", origin)
		}
		if err != nil {
			return err
		}
	}
	if c.Legacy && c.CloudConfig == nil {
		return fmt.Errorf("the seed has no Secret or ConfigMap %s/%s with the key %s", stored.Status.NamespaceName, cloudConfig, configKey)
	}
	return nil
}

func (c *Cluster) takeCABundle(origin string, live *plan.Live) error {
	if c.CABundle = live.Text("data", CABundleKey); !certs.HoldsAny(c.CABundle) {
		return fmt.Errorf("%s: %s holds no certificate", origin, CABundleKey)
	}
	return nil
}

func (c *Cluster) takeSSHKeys(_ string, live *plan.Live) error {
	c.SSHKeys = live.SecretData()
	return nil
}

func (c *Cluster) takeCSIConfig(origin string, live *plan.Live) error {
	if c.CSIConfig = live.SecretData()[configKey]; c.CSIConfig == nil {
		return fmt.Errorf("%s has no key %s", origin, configKey)
	}
	return nil
}

func (c *Cluster) takeCloudConfig(_ string, live *plan.Live) error {
	switch value, present := live.Field("data", configKey).(string); {
	case !present:
	case live.GetKind() == plan.ConfigMap.Name:
		c.CloudConfig = []byte(value)
	default:
		c.CloudConfig = live.SecretData()[configKey]
	}
	return nil
}
