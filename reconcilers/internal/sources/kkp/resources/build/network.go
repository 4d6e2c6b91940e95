package build

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Service has exactly this selector and these ports.
func Service(namespace, name string, spec corev1.ServiceSpec) *Object {
	return New(plan.Service, namespace, name, &corev1.Service{Spec: spec}).Whole(".spec.selector", ".spec.ports")
}

// ExternalService is an alias of a host. It leaves a selector and ports alone.
func ExternalService(namespace, name, host string) *Object {
	return New(plan.Service, namespace, name, &corev1.Service{
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host},
	})
}

// TCPService is the ports of a Service that has one.
func TCPService(name string, port int32, target intstr.IntOrString) []corev1.ServicePort {
	return []corev1.ServicePort{{Name: name, Port: port, Protocol: corev1.ProtocolTCP, TargetPort: target}}
}

// NetworkPolicy has exactly this spec.
func NetworkPolicy(namespace, name string, spec networkingv1.NetworkPolicySpec) *Object {
	return New(plan.NetworkPolicy, namespace, name, &networkingv1.NetworkPolicy{Spec: spec}).Whole(".spec")
}

// An AggregatedAPI is the spec of an APIService, whose module we need for nothing else.
type AggregatedAPI struct {
	Group           string      `json:"group"`
	Version         string      `json:"version"`
	Service         ServiceName `json:"service"`
	CABundle        []byte      `json:"caBundle"`
	GroupPriority   int32       `json:"groupPriorityMinimum"`
	VersionPriority int32       `json:"versionPriority"`
}

// A ServiceName leaves the port alone.
type ServiceName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// APIService registers an API whose certificate must be verified.
func APIService(api AggregatedAPI) *Object {
	return New(plan.APIService, "", api.Version+"."+api.Group, &struct {
		Spec AggregatedAPI `json:"spec"`
	}{api}).Whole(".spec.insecureSkipTLSVerify")
}
