package component

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

const (
	csiConfig       = "cloud-config-csi"
	snapshotWebhook = "validation-webhook.snapshot.storage.k8s.io"
	snapshotCerts   = "csi-snapshot-webhook-certs"
	vSphere         = "vsphere"
)

// csi supplies the provider's CSI driver, which is an addon.
func csi(c *input.Cluster) objects {
	if c.Spec.DisableCSIDriver {
		return objects{
			build.Unwanted(plan.Secret, kubeSystem, csiConfig),
			build.Unwanted(plan.Secret, kubeSystem, snapshotCerts),
			build.Unwanted(plan.ValidatingWebhookConfiguration, "", snapshotWebhook),
		}
	}
	return slices.Concat(csiConfiguration(c), csiSnapshots(c), csiMigration(c))
}

func csiConfiguration(c *input.Cluster) objects {
	switch {
	case c.CSIConfig == nil:
		return nil
	case c.Provider == "nutanix":
		return objects{build.CopiedSecret(kubeSystem, "ntnx-secret", map[string][]byte{"key": c.CSIConfig})}
	case c.Provider == "vmwareclouddirector":
		const key = "vcloud-csi-config.yaml"
		// The text comes from a Secret.
		config := build.ConfigMap(kubeSystem, "vcloud-csi-configmap", map[string]string{key: string(c.CSIConfig)})
		return objects{config.Firm(".data").Masked(`.data["` + key + `"]`)}
	default:
		return objects{build.CopiedSecret(kubeSystem, csiConfig, map[string][]byte{"config": c.CSIConfig})}
	}
}

func csiSnapshots(c *input.Cluster) objects {
	if !slices.Contains([]string{vSphere, "openstack", "digitalocean", "nutanix"}, c.Provider) {
		return nil
	}
	const service = "snapshot-validation-service"
	hook := build.Hook(snapshotWebhook, build.AtService(kubeSystem, service, "/volumesnapshot", c.CA.PEM), 2,
		build.On("CREATE UPDATE", "snapshot.storage.k8s.io", "v1", "volumesnapshots volumesnapshotcontents volumesnapshotclasses", admissionv1.AllScopes))
	hook.AdmissionReviewVersions, hook.MatchPolicy = []string{"v1"}, new(admissionv1.Equivalent)
	return append(when(c.Provider != "nutanix" || c.NutanixCSI, csiCertificate(c, snapshotCerts, service)),
		build.Validating(snapshotWebhook, hook))
}

// csiMigration has a webhook of vSphere's, which KKP installs for other providers too.
func csiMigration(c *input.Cluster) objects {
	if c.CSIConfig == nil || !c.Migrating && !c.MigrationCompleted {
		return nil
	}
	const name, service = "validation.csi.vsphere.vmware.com", "csi-migration-webhook"
	hook := build.Hook(name, build.AtService(kubeSystem, service, "/validate", c.CA.PEM), 30,
		build.On("CREATE UPDATE", "storage.k8s.io", "v1", "storageclasses", admissionv1.AllScopes))
	hook.AdmissionReviewVersions = []string{"v1"}
	config := text.Directives("[WebHookConfig]", `port = "8443"`, `cert-file = "/etc/webhook/cert.pem"`, `key-file = "/etc/webhook/key.pem"`)
	return append(when(c.Provider == vSphere, csiCertificate(c, service+"-certs", service, "ca.crt").Text("webhook.config", config)),
		build.Validating(name, hook))
}

func csiCertificate(c *input.Cluster, name, service string, caKeys ...string) *build.Object {
	local := service + "." + kubeSystem
	return build.Certificate(kubeSystem, name, c.CA,
		certs.Server(local+".svc.cluster.local.", service, local, local+".svc", local+".svc."),
		build.Layout{Certificate: []string{"cert.pem"}, Key: []string{"key.pem"}, CA: caKeys})
}
