// Command consumer is a stranger's program. It starts a cluster, prints its
// kubeconfig file, and stops it when standard input closes. It traps no signal.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

func main() {
	ctx := context.Background()
	fleet, err := envtest.Start(ctx, envtest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := fleet.Add(ctx, envtest.ClusterOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cluster.KubeconfigFile())
	_, _ = io.Copy(io.Discard, os.Stdin)
	if err := fleet.Stop(); err != nil {
		log.Fatal(err)
	}
}
