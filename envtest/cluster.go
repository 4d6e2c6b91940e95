package envtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// User is a way into a cluster.
type User struct {
	config     *rest.Config
	kubeconfig []byte
	file       string
}

// Config returns a fresh client configuration with no client-side rate limit.
func (u *User) Config() *rest.Config { return rest.CopyConfig(u.config) }

// Kubeconfig returns a kubeconfig that refers to no file. Its only context is
// named after the cluster.
func (u *User) Kubeconfig() []byte { return append([]byte(nil), u.kubeconfig...) }

// KubeconfigFile returns the path of a file that holds Kubeconfig.
func (u *User) KubeconfigFile() string { return u.file }

// Cluster is a running cluster. Its embedded User is the administrator.
type Cluster struct {
	*User

	name   string
	dir    string
	fleet  *Fleet
	server server

	users   atomic.Int64
	stopped atomic.Bool
}

func startCluster(ctx context.Context, fleet *Fleet, dir string, opts ClusterOptions) (*Cluster, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	server, err := fleet.backend.start(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	c := &Cluster{name: opts.Name, dir: dir, fleet: fleet, server: server}
	if c.User, err = c.newUser(server.admin()); err == nil {
		err = c.waitUntilServing(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, server.stop())
	}
	return c, nil
}

// Name returns the cluster's name.
func (c *Cluster) Name() string { return c.name }

// AddUser issues a client certificate. The user has only the rights that RBAC
// grants to the name and the groups.
func (c *Cluster) AddUser(name string, groups ...string) (*User, error) {
	config, err := c.server.addUser(name, groups)
	if err != nil {
		return nil, fmt.Errorf("adding user %s to cluster %s: %w", name, c.name, err)
	}
	return c.newUser(config)
}

// Restart kills the API server and starts it again with the same address,
// credentials and objects.
func (c *Cluster) Restart(ctx context.Context) error {
	if c.stopped.Load() {
		return fmt.Errorf("cluster %s is stopped", c.name)
	}
	ctx, done, err := c.fleet.begin(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err = c.server.restart(ctx); err == nil {
		err = c.waitUntilServing(ctx)
	}
	if err != nil {
		return fmt.Errorf("restarting cluster %s: %w", c.name, err)
	}
	return nil
}

// LoadImage puts the images of an archive, as "docker save" writes it, on the
// cluster's node. Pods can then use them with no registry.
func (c *Cluster) LoadImage(archive io.Reader) error {
	if err := c.server.loadImage(archive); err != nil {
		return fmt.Errorf("loading an image into cluster %s: %w", c.name, err)
	}
	return nil
}

// Stop ends this cluster ahead of its fleet, and frees its name.
func (c *Cluster) Stop() error {
	if c.stopped.Swap(true) || c.fleet.stopping.Err() != nil {
		return nil
	}
	defer c.fleet.release(c.name)
	return c.server.stop()
}

func (c *Cluster) newUser(config *rest.Config) (*User, error) {
	config.QPS = -1
	kubeconfig, err := marshalKubeconfig(c.name, config)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(c.dir, fmt.Sprintf("user-%d.kubeconfig", c.users.Add(1)))
	return &User{config: config, kubeconfig: kubeconfig, file: file}, os.WriteFile(file, kubeconfig, 0o600)
}

func marshalKubeconfig(name string, config *rest.Config) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// waitUntilServing waits for the system namespaces too, which a server creates
// after it first reports itself healthy.
func (c *Cluster) waitUntilServing(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return err
	}
	const namespaces = "/api/v1/namespaces/"
	for _, path := range []string{"/readyz", namespaces + "default", namespaces + "kube-system", namespaces + "kube-public", namespaces + "kube-node-lease"} {
		err := retry(ctx, func(ctx context.Context) error {
			return client.RESTClient().Get().AbsPath(path).Do(ctx).Error()
		})
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", path, err)
		}
	}
	return nil
}
