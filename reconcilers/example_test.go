package reconcilers_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// This lists the drift in every production cluster that a kubeconfig leads to.
func Example() {
	config, err := clientcmd.BuildConfigFromFlags("", "master.kubeconfig")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	fleet, err := reconcilers.Open(ctx, []reconcilers.Context{{Name: "master", Config: config}}, reconcilers.Options{Selector: "env=production"})
	if err != nil {
		log.Fatal(err)
	}
	defer fleet.Close()

	for _, cluster := range fleet.Check(ctx, nil).Clusters {
		for _, object := range cluster.Objects {
			if object.State.Drifted() {
				fmt.Println(cluster.Name, object.ObjectID, object.State)
			}
		}
	}
}
