package reconcilers

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// WatchOptions shape watch mode.
type WatchOptions struct {
	// Repair puts drift right as it appears. Otherwise nothing is changed.
	Repair bool
	// Metrics, if set, receives the metrics.
	Metrics prometheus.Registerer
	// Ready, if set, is called once, when every cluster has had its first pass.
	Ready func()
	// Sharding, if set, shares the clusters with other processes.
	Sharding *Sharding
}

// Sharding shares a fleet among replicas, through the Leases NAME-0, NAME-1 and
// so on in the first context. All replicas must agree on Name and Shards.
type Sharding struct {
	Namespace string
	Name      string
	// Identity tells this replica from the others.
	Identity string
	Shards   int
	// LeaseDuration is how long a replica that died keeps its clusters.
	LeaseDuration time.Duration
}

// Watch follows the fleet until ctx ends, and then returns nil. emit is never
// called concurrently, and must not block for long.
func (f *Fleet) Watch(context.Context, WatchOptions, func(report.Update)) error {
	return errors.New("watch mode is not built yet")
}
