// Package kkp puts a KKP installation and two user clusters into the sandbox.
package kkp

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/kkpdemo"
)

// The IDs of the two clusters.
const (
	shop      = "x7k2pq9fzd"
	analytics = "m4w8rt5hcb"
)

const contractorKey = "key-contractor"

var (
	userSSHKeys         = schema.GroupVersionResource{Group: "kubermatic.k8c.io", Version: "v1", Resource: "usersshkeys"}
	deployments         = appsv1.SchemeGroupVersion.WithResource("deployments")
	secrets             = corev1.SchemeGroupVersion.WithResource("secrets")
	clusterRoleBindings = rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")
	networkPolicies     = networkingv1.SchemeGroupVersion.WithResource("networkpolicies")

	errTwoClusters = errors.New("the KKP sandbox takes two user clusters")
)

// Users describes the servers that Install and Break expect.
func Users() []envtest.ClusterOptions {
	// KKP keeps the Endpoints default/kubernetes, so the API server must not write them too.
	flags := map[string]string{"endpoint-reconciler-type": "none"}
	return []envtest.ClusterOptions{
		{Name: "shop", ServiceCIDR: kkpdemo.ServiceCIDR, APIServerFlags: flags},
		{Name: "analytics", ServiceCIDR: kkpdemo.ServiceCIDR, APIServerFlags: flags},
	}
}

// Install writes a combined master and seed with two user clusters, each
// displayed under its server's name. A repair then brings them in sync.
func Install(ctx context.Context, management *envtest.Cluster, users ...*envtest.Cluster) error {
	if len(users) != 2 {
		return errTwoClusters
	}
	installation, err := kkpdemo.Install(ctx, management)
	if err != nil {
		return err
	}
	var writers errgroup.Group
	for i, cluster := range []kkpdemo.Cluster{
		{Name: shop, Owner: "dana@example.com", Labels: map[string]string{"env": "production"}},
		{Name: analytics, Labels: map[string]string{"env": "staging"}, NetworkPolicies: true},
	} {
		cluster.DisplayName, cluster.Kubeconfig = users[i].Name(), users[i].Kubeconfig()
		writers.Go(func() error { return installation.AddCluster(ctx, cluster) })
	}
	for name, clusters := range map[string][]string{"key-on-call": {shop, analytics}, contractorKey: {analytics}} {
		writers.Go(func() error {
			key, err := kkpdemo.NewPublicKey(name)
			if err != nil {
				return err
			}
			return installation.AddKey(ctx, name, key, clusters...)
		})
	}
	return writers.Wait()
}

// Break does what people do to clusters while KKP's controllers are not looking.
func Break(ctx context.Context, management *envtest.Cluster, users ...*envtest.Cluster) error {
	if len(users) != 2 {
		return errTwoClusters
	}
	var clients []dynamic.Interface
	for _, server := range []*envtest.Cluster{management, users[0], users[1]} {
		client, err := dynamic.NewForConfig(server.Config())
		if err != nil {
			return err
		}
		clients = append(clients, client)
	}
	master, inShop, inAnalytics := clients[0], clients[1], clients[2]
	smuggled, err := kkpdemo.NewPublicKey("backdoor")
	if err != nil {
		return err
	}
	const system = metav1.NamespaceSystem
	return errors.Join(
		patch(ctx, "kubectl-edit", inShop.Resource(deployments).Namespace(system), "coredns", types.StrategicMergePatchType,
			`{"spec":{"replicas":1,"template":{"spec":{"containers":[{"name":"coredns","resources":{"limits":{"memory":"512Mi"}}}]}}}}`),
		patch(ctx, "k9s", inShop.Resource(secrets).Namespace(system), "usersshkeys", types.MergePatchType,
			fmt.Sprintf(`{"data":{"backdoor":%q}}`, base64.StdEncoding.EncodeToString(smuggled))),
		// This makes the user a cluster-admin.
		patch(ctx, "kubectl-edit", inShop.Resource(clusterRoleBindings), "system:kubermatic:owners", types.JSONPatchType,
			`[{"op":"add","path":"/subjects/-","value":{"kind":"User","name":"mallory@example.com"}}]`),
		switchAgentOff(ctx, master.Resource(deployments).Namespace(kkpdemo.Namespace(shop))),
		// Revoked on the master, the key is still on the seed and in the user cluster.
		patch(ctx, "kubermatic-api", master.Resource(userSSHKeys), contractorKey, types.MergePatchType, `{"spec":{"clusters":[]}}`),
		inAnalytics.Resource(networkPolicies).Namespace(system).Delete(ctx, "default-deny", metav1.DeleteOptions{}),
	)
}

// switchAgentOff changes one argument inside the controller's command.
func switchAgentOff(ctx context.Context, controlPlane dynamic.ResourceInterface) error {
	controller, err := controlPlane.Get(ctx, "usercluster-controller", metav1.GetOptions{})
	if err != nil {
		return err
	}
	text, err := controller.MarshalJSON()
	if err != nil {
		return err
	}
	edited := strings.Replace(string(text), "-enable-ssh-key-agent=true", "-enable-ssh-key-agent=false", 1)
	return patch(ctx, "kubectl-edit", controlPlane, controller.GetName(), types.MergePatchType, edited)
}

func patch(ctx context.Context, manager string, resource dynamic.ResourceInterface, name string, patchType types.PatchType, body string) error {
	_, err := resource.Patch(ctx, name, patchType, []byte(body), metav1.PatchOptions{FieldManager: manager})
	return err
}
