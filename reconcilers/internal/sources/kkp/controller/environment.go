package controller

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

const kubeVirt = "kubevirt"

type variables = []corev1.EnvVar

var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}

func (in *inputs) environment(ctx context.Context) (variables, error) {
	env, err := in.providerEnvironment(ctx)
	if err != nil {
		return nil, err
	}
	proxy, direct := in.seed.Spec.ProxySettings, in.cluster.Status.Address.InternalURL
	if proxy.HTTPProxy != "" {
		for _, name := range proxyVariables {
			env = append(env, literal(name, proxy.HTTPProxy))
		}
	}
	if proxy.NoProxy != "" {
		direct += "," + proxy.NoProxy
	}
	if proxy.HTTPProxy != "" || proxy.NoProxy != "" {
		env = append(env, literal("NO_PROXY", direct), literal("no_proxy", direct))
	}

	podNamespace := ownNamespace("POD_NAMESPACE")
	if name, shared := in.infraNamespace(); shared {
		podNamespace = corev1.EnvVar{Name: podNamespace.Name, Value: name}
	}
	return append(env, podNamespace, ownNamespace("NAMESPACE")), nil
}

func (in *inputs) providerEnvironment(ctx context.Context) (variables, error) {
	cloud := &in.cluster.Spec.Cloud
	switch in.provider {
	case "alibaba":
		return variables{credential("ALIBABA_ACCESS_KEY_ID", "accessKeyId"), credential("ALIBABA_ACCESS_KEY_SECRET", "accessKeySecret")}, nil
	case "anexia":
		return variables{credential("ANEXIA_TOKEN", "token")}, nil
	case "aws":
		return variables{
			credential("AWS_ACCESS_KEY_ID", "accessKeyId"),
			credential("AWS_SECRET_ACCESS_KEY", "secretAccessKey"),
			literal("AWS_ASSUME_ROLE_ARN", cloud.AWS.AssumeRoleARN),
			literal("AWS_ASSUME_ROLE_EXTERNAL_ID", cloud.AWS.AssumeRoleExternalID),
		}, nil
	case "azure":
		return variables{
			credential("AZURE_CLIENT_ID", "clientID"),
			credential("AZURE_CLIENT_SECRET", "clientSecret"),
			credential("AZURE_TENANT_ID", "tenantID"),
			credential("AZURE_SUBSCRIPTION_ID", "subscriptionID"),
		}, nil
	case "baremetal":
		if cloud.Baremetal.Tinkerbell != nil {
			return variables{credential("TINK_KUBECONFIG", "kubeConfig")}, nil
		}
	case "digitalocean":
		return variables{credential("DO_TOKEN", "token")}, nil
	case "gcp":
		return variables{credential("GOOGLE_SERVICE_ACCOUNT", "serviceAccount")}, nil
	case "hetzner":
		return variables{credential("HZ_TOKEN", "token")}, nil
	case kubeVirt:
		env := variables{credential("KUBEVIRT_KUBECONFIG", "kubeConfig")}
		if in.release.KubeVirtIdentity {
			env = append(env, literal("PROJECT_ID", in.cluster.Labels[api.ProjectLabel]), literal("CLUSTER_ID", in.cluster.Name))
		}
		return env, nil
	case "nutanix":
		return in.nutanixEnvironment()
	case "openstack":
		return in.openStackEnvironment()
	case "packet": // Only the Clusters of v2.28 can have it.
		return variables{credential("METAL_AUTH_TOKEN", "apiKey"), credential("METAL_PROJECT_ID", "projectID")}, nil
	case "vmwareclouddirector":
		return in.cloudDirectorEnvironment()
	case "vsphere":
		return in.vSphereEnvironment(ctx)
	}
	return nil, nil
}

func (in *inputs) nutanixEnvironment() (variables, error) {
	dc := in.datacenter.Nutanix
	if dc == nil {
		return nil, in.wrongDatacenter()
	}
	env := variables{literal("NUTANIX_CLUSTER_NAME", in.cluster.Spec.Cloud.Nutanix.ClusterName), literal("NUTANIX_ENDPOINT", dc.Endpoint)}
	if dc.Port != nil {
		env = append(env, literal("NUTANIX_PORT", fmt.Sprint(*dc.Port)))
	}
	if dc.AllowInsecure {
		env = append(env, literal("NUTANIX_INSECURE", "true"))
	}
	return append(env,
		credential("NUTANIX_USERNAME", "username"),
		credential("NUTANIX_PASSWORD", "password"),
		optionalCredential("NUTANIX_PROXY_URL", "proxyURL"),
	), nil
}

func (in *inputs) openStackEnvironment() (variables, error) {
	dc := in.datacenter.OpenStack
	if dc == nil {
		return nil, in.wrongDatacenter()
	}
	return variables{
		literal("OS_AUTH_URL", dc.AuthURL),
		credential("OS_USER_NAME", "username"),
		credential("OS_PASSWORD", "password"),
		credential("OS_DOMAIN_NAME", "domain"),
		optionalCredential("OS_PROJECT_NAME", "project"),
		optionalCredential("OS_PROJECT_ID", "projectID"),
		optionalCredential("OS_APPLICATION_CREDENTIAL_ID", "applicationCredentialID"),
		optionalCredential("OS_APPLICATION_CREDENTIAL_SECRET", "applicationCredentialSecret"),
	}, nil
}

func (in *inputs) cloudDirectorEnvironment() (variables, error) {
	dc := in.datacenter.VMwareCloudDirector
	if dc == nil {
		return nil, in.wrongDatacenter()
	}
	env := variables{
		literal("VCD_URL", dc.URL),
		credential("VCD_USER", "username"),
		credential("VCD_PASSWORD", "password"),
		credential("VCD_ORG", "organization"),
		credential("VCD_VDC", "vdc"),
		optionalCredential("VCD_API_TOKEN", "apiToken"),
	}
	if dc.AllowInsecure {
		env = append(env, literal("VCD_ALLOW_UNVERIFIED_SSL", "true"))
	}
	return env, nil
}

// vSphereEnvironment prefers the infrastructure user, where the cluster has one.
func (in *inputs) vSphereEnvironment(ctx context.Context) (variables, error) {
	dc := in.datacenter.VSphere
	if dc == nil {
		return nil, in.wrongDatacenter()
	}
	username, password := "username", "password"
	if ref, ok := vSphereCredentials(in.cluster); ok {
		secret, err := in.read.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if key := "infraManagementUserUsername"; secret.Text("data", key) != "" {
			username = key
		}
		if key := "infraManagementUserPassword"; secret.Text("data", key) != "" {
			password = key
		}
	}
	return variables{literal("VSPHERE_ADDRESS", dc.Endpoint), credential("VSPHERE_USERNAME", username), credential("VSPHERE_PASSWORD", password)}, nil
}

func (in *inputs) wrongDatacenter() error {
	return fmt.Errorf("datacenter %s of Seed %s has no settings for %s", in.cluster.Spec.Cloud.Datacenter, in.seed.Name, in.provider)
}

// literal doubles every $, which the kubelet would otherwise expand.
func literal(name, value string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, Value: strings.ReplaceAll(value, "$", "$$")}
}

func credential(name, key string) corev1.EnvVar {
	secret := corev1.LocalObjectReference{Name: credentialsSecret}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: secret, Key: key}}}
}

func optionalCredential(name, key string) corev1.EnvVar {
	variable := credential(name, key)
	variable.ValueFrom.SecretKeyRef.Optional = new(true)
	return variable
}

func ownNamespace(name string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}}}
}
