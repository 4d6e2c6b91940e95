package component

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

type (
	ingress = []networkingv1.NetworkPolicyIngressRule
	egress  = []networkingv1.NetworkPolicyEgressRule
	peers   = []networkingv1.NetworkPolicyPeer
	ports   = []networkingv1.NetworkPolicyPort
)

// networkPolicies close kube-system, and open what its pods need.
func networkPolicies(c *input.Cluster) objects {
	if !c.NetworkPolicies {
		return nil
	}
	dnsPods := build.Labels{nameLabel: kubeDNS}
	dns := append(onPort(corev1.ProtocolTCP, dnsPort), onPort(corev1.ProtocolUDP, dnsPort)...)
	anywhere := network("0.0.0.0/0")
	apiIP, apiPort := c.APIServer()
	toAPIServer := egress{
		{To: host(apiIP), Ports: onPort(corev1.ProtocolTCP, apiPort)},
		{To: host(c.APIServiceIP.String()), Ports: onPort(corev1.ProtocolTCP, 443)},
	}
	mlaPods := build.Matching(mlaLabel())
	fromMonitoring := networkingv1.NetworkPolicyIngressRule{
		From: peers{{NamespaceSelector: mlaPods, PodSelector: mlaPods}}, Ports: onPort(corev1.ProtocolTCP, dnsMetricsPort),
	}

	all := objects{
		build.NetworkPolicy(kubeSystem, "default-deny", networkingv1.NetworkPolicySpec{
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Egress:      egress{{To: pods(dnsPods), Ports: dns}, {To: host(nodeLocalIP), Ports: dns}},
		}),
		allowTraffic(kubeDNS, dnsPods,
			ingress{{From: peers{{NamespaceSelector: &metav1.LabelSelector{}}}, Ports: dns}, {From: anywhere, Ports: dns}, fromMonitoring},
			slices.Concat(toAPIServer, egress{{To: anywhere, Ports: dns}})),
	}
	if c.SSHAgent {
		all = append(all, allowTraffic("user-ssh-key-agent", build.App(sshAgentName), nil, toAPIServer))
	}
	if c.Konnectivity {
		all = append(all,
			allowTraffic("konnectivity", build.App(konnectivityAgent), nil, egress{{}}),
			allowTraffic(metricsName, build.App(metricsName),
				ingress{fromMonitoring, {From: pods(build.App(konnectivityAgent)), Ports: onPort(corev1.ProtocolTCP, metricsPort)}}, egress{{}}))
	}
	return all
}

func allowTraffic(name string, selected build.Labels, in ingress, out egress) *build.Object {
	return build.NetworkPolicy(kubeSystem, name, networkingv1.NetworkPolicySpec{
		PodSelector: *build.Matching(selected),
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress, networkingv1.PolicyTypeIngress},
		Ingress:     in,
		Egress:      out,
	})
}

func onPort(protocol corev1.Protocol, port int32) ports {
	return ports{{Protocol: &protocol, Port: new(intstr.FromInt32(port))}}
}

func pods(labels build.Labels) peers { return peers{{PodSelector: build.Matching(labels)}} }

func network(cidr string) peers { return peers{{IPBlock: &networkingv1.IPBlock{CIDR: cidr}}} }

// host takes any address for IPv4, as KKP does.
func host(ip string) peers { return network(ip + "/32") }
