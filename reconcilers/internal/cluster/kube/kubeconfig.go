package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// untrustedConfig reads a kubeconfig that came from a cluster. Whoever can
// write it must not be able to run programs or read files on this machine.
func untrustedConfig(kubeconfig []byte, dialIP string) (*rest.Config, error) {
	parsed, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's error may quote a credential.
		return nil, errors.New("it does not parse")
	}
	if reason := reachesOutside(parsed); reason != "" {
		return nil, fmt.Errorf("it is refused, since %s", reason)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*parsed, parsed.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("it has no usable current context")
	}
	if dialIP != "" {
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(dialIP, port))
		}
		// The address dialled would otherwise be a proxy's.
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
	return config, nil
}

func reachesOutside(config *clientcmdapi.Config) string {
	for name, user := range config.AuthInfos {
		switch {
		case user.Exec != nil:
			return fmt.Sprintf("user %q has an exec plugin", name)
		case user.AuthProvider != nil:
			return fmt.Sprintf("user %q has an auth provider", name)
		case user.TokenFile != "" || user.ClientKey != "" || user.ClientCertificate != "":
			return fmt.Sprintf("user %q names a file", name)
		}
	}
	for name, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return fmt.Sprintf("cluster %q names a file", name)
		}
	}
	return ""
}
