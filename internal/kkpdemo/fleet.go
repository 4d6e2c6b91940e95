package kkpdemo

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// FleetKey is the UserSSHKey that AddFleet assigns to all its clusters.
const FleetKey = "key-fleet"

const parallelWriters = 16

// FleetReconcilers are the reconcilers to pick for the clusters of AddFleet.
// kkp-controller would give each its own arguments, and so its own objects.
func FleetReconcilers() []string { return []string{"kkp-ssh-keys", "kkp-resources"} }

// AddFleet writes count clusters, which take the kubeconfigs in turn, and returns
// their names. Each has its own namespace and Secrets, but they want the same
// objects in the user cluster, so that many can share one API server. Repairing
// the first len(kubeconfigs) brings all in sync. Call it once for an installation.
func (i *Installation) AddFleet(ctx context.Context, count int, kubeconfigs ...[]byte) ([]string, error) {
	if len(kubeconfigs) == 0 {
		return nil, errors.New("a fleet needs at least one kubeconfig")
	}
	key, err := NewPublicKey(FleetKey)
	if err != nil {
		return nil, err
	}
	command, err := toJSON(struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}{"/usr/local/bin/user-cluster-controller-manager", []string{
		"-namespace", Namespace("fleet"), "-cluster-name", "fleet", "-version", "1.34.3",
		"-cluster-url", "https://fleet.kubermatic.kkp.example.com:30443", "-dns-cluster-ip", "10.240.16.10",
		"-node-local-dns-cache=true", "-enable-ssh-key-agent=true", "-konnectivity-enabled=true",
		"-konnectivity-server-host", "fleet.kubermatic.kkp.example.com", "-konnectivity-server-port", "30132",
		"-cloud-provider-name", "bringyourown",
	}})
	if err != nil {
		return nil, err
	}

	names := make([]string, count)
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(parallelWriters)
	for n := range names {
		names[n] = fmt.Sprintf("fleet%05d", n)
		writers.Go(func() error {
			cluster := Cluster{Name: names[n], Kubeconfig: kubeconfigs[n%len(kubeconfigs)]}
			return i.addCluster(writing, cluster, map[string][]byte{FleetKey: key}, []string{"-command", command})
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, err
	}
	return names, i.AddKey(ctx, FleetKey, key, names...)
}
