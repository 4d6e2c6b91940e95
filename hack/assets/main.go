// Command assets prints the directory of the API server binaries that the tests
// will use, and installs them if need be.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

func main() {
	dir, err := envtest.Assets(context.Background(), envtest.Options{Progress: os.Stderr})
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
