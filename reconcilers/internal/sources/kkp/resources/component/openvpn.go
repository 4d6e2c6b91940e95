package component

import (
	"cmp"
	"fmt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

// openVPN configures the client, which is an addon.
func openVPN(c *input.Cluster) objects {
	const config, certificates = "openvpn-client-config", "openvpn-client-certificates"
	if c.Konnectivity {
		return append(build.AllUnwanted(kubeSystem, "vpn-client", plan.ServiceAccount, plan.Role, plan.RoleBinding),
			build.Unwanted(plan.Deployment, kubeSystem, "openvpn-client"),
			build.Unwanted(plan.ConfigMap, kubeSystem, config),
			build.Unwanted(plan.Secret, kubeSystem, certificates))
	}
	const certDir = "/etc/openvpn/certs/"
	directives := text.OpenVPN(
		"client",
		"proto tcp",
		"dev kube",
		"dev-type tun",
		"auth-nocache",
		fmt.Sprintf("remote %s %d", cmp.Or(c.TunnelingAgentIP, c.Host()), c.OpenVPNPort),
		"nobind",
		"ca "+certDir+"ca.crt",
		"cert "+certDir+"client.crt",
		"key "+certDir+"client.key",
		"remote-cert-tls server",
		"script-security 2",
		"cipher AES-256-GCM",
		"auth SHA1",
		"keysize 256",
		"status /run/openvpn-status",
		`up '/bin/sh -c "/sbin/iptables -t nat -I POSTROUTING -s 10.20.0.0/24 -j MASQUERADE"'`,
		"log /dev/stdout")
	return objects{
		build.ConfigMap(kubeSystem, config, nil).Text("config", directives).Labels(build.App("openvpn")),
		build.Certificate(kubeSystem, certificates, c.OpenVPNCA, certs.Client("user-cluster-client"), clientLayout()),
	}
}
