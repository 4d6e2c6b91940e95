package envtest_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

func Example() {
	ctx := context.Background()
	fleet, err := envtest.Start(ctx, envtest.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = fleet.Stop() }()

	cluster, err := fleet.Add(ctx, envtest.ClusterOptions{Name: "edge"})
	if err != nil {
		log.Panic(err)
	}
	client := kubernetes.NewForConfigOrDie(cluster.Config())
	namespace, err := client.CoreV1().Namespaces().Get(ctx, "kube-system", metav1.GetOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(cluster.Name(), namespace.Name, namespace.Status.Phase)
	// Output: edge kube-system Active
}
