package hive

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	api "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// fakeURL is the address that Hive gives every fake cluster. It is never dialled.
const fakeURL = "https://example.com/veryfakeapi"

// adminEndpoint returns the address and the CAs in the admin kubeconfig.
func adminEndpoint(ctx context.Context, read plan.Reader, cd *api.ClusterDeployment) (*clientcmdapi.Cluster, error) {
	if cd.IsFake() {
		return &clientcmdapi.Cluster{Server: fakeURL, InsecureSkipTLSVerify: true}, nil
	}
	name := cd.Spec.ClusterMetadata.Kubeconfig.Name
	if name == "" {
		return nil, api.ErrNoMetadata
	}
	ref := cd.Beside(plan.Secret, name)
	secret, err := plan.Require(ctx, read, ref)
	if err != nil {
		return nil, err
	}
	endpoint, err := currentEndpoint(secret.SecretData()[api.KubeconfigKey])
	if err != nil {
		return nil, fmt.Errorf("%s: key %s %w", ref, api.KubeconfigKey, err)
	}
	return endpoint, nil
}

func currentEndpoint(kubeconfig []byte) (*clientcmdapi.Cluster, error) {
	if len(kubeconfig) == 0 {
		return nil, errors.New("is missing or empty")
	}
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's error can quote credentials.
		return nil, errors.New("is not a kubeconfig")
	}
	for _, user := range config.AuthInfos {
		if user.Exec != nil {
			return nil, errors.New("is refused, as Hive refuses it: a user has exec")
		}
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return nil, errors.New("has no current context")
	}
	endpoint := config.Clusters[current.Cluster]
	if endpoint == nil || hostOf(endpoint.Server) == "" {
		return nil, errors.New("has no server for its current context")
	}
	return endpoint, nil
}

// hostOf is empty if the address has none. As in client-go, the scheme is optional.
func hostOf(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// resolveDomains gives the default certificate the host of the admin
// kubeconfig. Without a default, that may be unreadable and is then nil.
func (d *delivery) resolveDomains(ctx context.Context, read plan.Reader) (*clientcmdapi.Cluster, error) {
	admin, err := adminEndpoint(ctx, read, d.cd)
	if d.cd.Spec.ControlPlane.Certificates.Default != "" {
		if err != nil {
			return nil, fmt.Errorf("finding the domain of the default certificate: %w", err)
		}
		d.entries[0].domain = hostOf(admin.Server)
	}
	return admin, d.checkDomains()
}
