package reconcilers

import (
	"context"
	"slices"
	"sync"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Progress is called as each cluster finishes, never concurrently. It may be nil.
type Progress func(done, total int, cluster *report.Cluster)

// Check reports drift and changes nothing. A drifted object has the Action that
// Repair would take, or a Message that says why it would take none.
func (f *Fleet) Check(ctx context.Context, progress Progress) *report.Report {
	s := f.newSweep(progress)
	s.look(ctx, engine.Check, nil)
	return s.report()
}

// Rendered is one object that a reconciler wants.
type Rendered struct {
	Cluster string
	Server  report.Server
	Object  *unstructured.Unstructured
}

// Render returns what is wanted, masked unless ShowSecrets is set. The report
// holds the errors, skips and warnings.
func (f *Fleet) Render(ctx context.Context) ([]Rendered, *report.Report) {
	s := f.newSweep(nil)
	byCluster := make([][]engine.Rendered, len(s.clusters))
	s.look(ctx, engine.Render, func(i int, outcome *engine.Outcome) { byCluster[i] = outcome.Rendered })
	var all []Rendered
	for i, objects := range byCluster {
		for _, object := range objects {
			all = append(all, Rendered{Cluster: s.clusters[i].Name, Server: object.Server, Object: &unstructured.Unstructured{Object: object.Body}})
		}
	}
	return all, s.report()
}

// A sweep is one pass over each cluster of the fleet.
type sweep struct {
	*Fleet
	inputs *inputs.Inputs
	survey *fleet.Survey
	// clusters holds the outcomes, in the order of the survey's members.
	clusters []report.Cluster

	mu          sync.Mutex
	progress    Progress
	done, total int
}

func (f *Fleet) newSweep(progress Progress) *sweep {
	survey := f.roster.Current()
	count := len(survey.Members)
	return &sweep{Fleet: f, inputs: f.inputs.Load(), survey: survey, clusters: make([]report.Cluster, count), progress: progress, total: count}
}

// engineFor returns the engine to run on a member.
func (s *sweep) engineFor(member *fleet.Member) *engine.Engine {
	if s.options.Undo == nil {
		return s.inputs.Engine
	}
	return s.undone.Members[member.Info.Name].Engine(s.inputs.Engine, s.options.Prune)
}

func (f *Fleet) details() engine.Details {
	return engine.Details{Foreign: f.options.Foreign, DriftedBodies: f.options.Bodies}
}

// look makes a pass that writes nothing over every cluster, so they can share
// the lists that they all need.
func (s *sweep) look(ctx context.Context, mode engine.Mode, keep func(i int, outcome *engine.Outcome)) {
	s.eachSharing(ctx, s.all(), s.ahead.Take, func(ctx context.Context, i int, shared *read.Session) report.Cluster {
		member := &s.survey.Members[i]
		outcome := s.engineFor(member).Run(ctx, member.Destination, engine.Request{Mode: mode, Details: s.details(), Shared: shared})
		if keep != nil {
			keep(i, &outcome)
		}
		return outcome.Cluster
	})
}

// eachSharing is each for passes that share a session with the other clusters of their context.
func (s *sweep) eachSharing(ctx context.Context, members []int, open func(*kube.Pool) *read.Session, pass func(context.Context, int, *read.Session) report.Cluster) {
	shared := map[*kube.Pool]*read.Session{}
	for _, entry := range s.entries {
		session := open(entry.Pool)
		defer session.Close()
		shared[entry.Pool] = session
	}
	s.each(ctx, members, func(ctx context.Context, i int) report.Cluster { return pass(ctx, i, shared[s.survey.Members[i].Pool]) })
}

// all returns the index of each member.
func (s *sweep) all() []int {
	all := make([]int, len(s.clusters))
	for i := range all {
		all[i] = i
	}
	return all
}

// keptConnections is how many contexts may stay connected for a later sweep.
// Thousands would use up memory and file descriptors.
const keptConnections = 100

// each runs pass for the members with the given indexes, several at a time.
func (s *sweep) each(ctx context.Context, members []int, pass func(ctx context.Context, i int) report.Cluster) {
	slots := engine.NewSlots(s.options.Concurrency)
	var passes parallel.WaitGroup
	for _, i := range members {
		ctx, release := slots.Take(ctx)
		passes.Go(func() {
			s.clusters[i] = pass(ctx, i)
			if member := &s.survey.Members[i]; member.Cluster.System == report.SystemContext && len(members) > keptConnections {
				member.Pool.Rest()
			}
			release()
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.done++; s.progress != nil {
				s.progress(s.done, s.total, &s.clusters[i])
			}
		})
	}
	passes.Wait()
}

func (s *sweep) report() *report.Report {
	s.survey.ListSharedOnce(s.clusters)
	status := s.survey.Status()
	return report.New(s.clusters, slices.Concat(status.Errors, s.inputs.UnknownNames(), s.undone.Lost), slices.Concat(status.Warnings, s.inputs.StrayEntries(s.survey)))
}
