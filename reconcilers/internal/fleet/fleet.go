// Package fleet finds the clusters that a kubeconfig leads to, names them and
// selects among them.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// An Entry is a kubeconfig context to start from.
type Entry struct {
	Name string
	// Namespace is the one that the context names.
	Namespace string
	Pool      *kube.Pool
	// ShortName and Labels are those of the context as a cluster. Both may be empty.
	ShortName string
	Labels    map[string]string
}

// A Member is a cluster of the fleet.
type Member struct {
	engine.Destination
	Entry string
}

// A Survey is the result of one discovery. It must be closed.
type Survey struct {
	Members []Member
	// Found holds the labels of every cluster that was found, once Select has dropped some from Members.
	Found []labels.Set
	// Gaps are the parts of the fleet whose clusters are unknown.
	Gaps     []GapError
	Warnings []report.Warning
	// Inputs is what the survey depends on.
	Inputs map[*kube.Pool][]read.Interest
	// Surroundings changes when one of the inputs does, the clusters' own objects aside.
	Surroundings uint64

	installed bool
	// excused is set if there were gaps that the selection does not touch.
	excused  bool
	sessions []*read.Session
	twins    twins
	// admitted holds the index of each member, until they are sorted.
	admitted map[admission]int
}

// A GapError is an entry, or one of its seeds, that could not be listed.
type GapError struct {
	Entry string
	// Systems are those that ran into the failure.
	Systems []report.System
	// Seed is empty if a whole system could not be looked for.
	Seed string
	Err  error
}

func (g GapError) Error() string {
	if g.Seed != "" {
		return fmt.Sprintf("the clusters of seed %s are not checked: %v", g.Seed, g.Err)
	}
	return fmt.Sprintf("context %s: %v", g.Entry, g.Err)
}

// hides reports whether the member is in the part that could not be listed.
func (g GapError) hides(member *Member) bool {
	return g.Entry == member.Entry && slices.Contains(g.Systems, member.Cluster.System) && (g.Seed == "" || g.Seed == member.Cluster.Seed)
}

// Close lets go of the connections to the seeds.
func (s *Survey) Close() {
	for _, session := range s.sessions {
		session.Close()
	}
}

// Contexts takes each entry as a cluster.
func Contexts(entries []Entry) *Survey {
	survey := &Survey{}
	survey.AddContexts(entries)
	return survey
}

// AddContexts takes each entry as one more cluster.
func (s *Survey) AddContexts(entries []Entry) {
	s.installed = true
	for _, entry := range entries {
		cluster := &plan.Cluster{
			Name: cmp.Or(entry.ShortName, entry.Name), Labels: entry.Labels, System: report.SystemContext, Routes: map[plan.Server]*plan.Route{plan.User: nil},
		}
		if cluster.Name != entry.Name {
			cluster.DisplayName = entry.Name
		}
		s.Members = append(s.Members, Member{Destination: engine.Destination{Cluster: cluster, Pool: entry.Pool}, Entry: entry.Name})
	}
	s.name()
}

// Discover asks every finder about every entry, all at once.
func Discover(ctx context.Context, entries []Entry, finders []plan.Finder) *Survey {
	type answer struct {
		plan.Findings
		err error
	}
	survey := &Survey{Inputs: map[*kube.Pool][]read.Interest{}}
	answers := make([][]answer, len(entries))
	logs := make([]read.Log, len(entries))
	var finding parallel.WaitGroup
	for i, entry := range entries {
		session := read.NewSession(entry.Pool, nil)
		survey.sessions = append(survey.sessions, session)
		logs[i].KeepVersions()
		explore := plan.Explorer{
			At:        func(route *plan.Route) plan.View { return logs[i].View(session.At(route)) },
			Namespace: entry.Namespace,
		}
		answers[i] = make([]answer, len(finders))
		for j, finder := range finders {
			finding.Go(func() { answers[i][j].Findings, answers[i][j].err = find(ctx, finder, explore) })
		}
	}
	finding.Wait()

	for i, entry := range entries {
		for j, answer := range answers[i] {
			survey.add(entry, finders[j].System(), answer.Findings, answer.err)
		}
		survey.Inputs[entry.Pool] = append(logs[i].Interests(), survey.sessions[i].Routes.Interests()...)
		survey.sessions[i].Forget()
	}
	clusterKinds := map[plan.Kind]bool{}
	for _, member := range survey.Members {
		clusterKinds[member.Cluster.Ref.Kind] = true
	}
	for i := range logs {
		survey.Surroundings += logs[i].Digest(clusterKinds)
	}
	survey.name()
	return survey
}

// find turns a panic into an error, so that one system's fault ends no other's work.
func find(ctx context.Context, finder plan.Finder, explore plan.Explorer) (findings plan.Findings, err error) {
	if panicked := parallel.Recover(func() error { findings, err = finder.Find(ctx, explore); return nil }); panicked != nil {
		err = fmt.Errorf("looking for %s: %w", finder.LooksFor(), panicked)
	}
	return findings, err
}

// IsEmpty reports whether every system was looked for, and none is installed.
func (s *Survey) IsEmpty() bool { return !s.installed && len(s.Members) == 0 && len(s.Gaps) == 0 }

// FoundNoSystem is IsEmpty, but allows for some of the entries not answering at all.
func (s *Survey) FoundNoSystem(entries int) bool {
	hasAnswered := func(gap GapError) bool {
		server, ok := errors.AsType[*kube.ServerError](gap.Err)
		return !ok || !server.Unreachable
	}
	return !s.installed && len(s.Members) == 0 && len(s.Gaps) < entries && !slices.ContainsFunc(s.Gaps, hasAnswered)
}

// Complete reports whether every part of the fleet could be listed.
func (s *Survey) Complete() bool { return len(s.Gaps) == 0 && !s.excused }

// KeepUnlisted takes over an earlier survey's members in the parts that this
// one could not list: a seed that is down has not lost its clusters.
func (s *Survey) KeepUnlisted(last *Survey) {
	s.twins.servers.inherit(&last.twins.servers)
	listed := make(map[[3]string]bool, len(s.Members))
	for _, member := range s.Members {
		listed[member.spellings()] = true
	}
	for _, member := range last.Members {
		inGap := func(g GapError) bool { return g.hides(&member) }
		if !listed[member.spellings()] && slices.ContainsFunc(s.Gaps, inGap) {
			s.Members = append(s.Members, member)
		}
	}
	s.name()
}

func (s *Survey) add(entry Entry, system report.System, findings plan.Findings, err error) {
	if err != nil {
		s.addFailure(entry, system, err)
	}
	s.installed = s.installed || findings.Installed
	for _, gap := range findings.Gaps {
		s.Gaps = append(s.Gaps, GapError{Entry: entry.Name, Systems: []report.System{system}, Seed: gap.Seed, Err: gap.Err})
	}
	for _, warning := range findings.Warnings {
		warning.Level = cmp.Or(warning.Level, report.LevelWarning)
		s.Warnings = append(s.Warnings, warning)
	}
	for _, cluster := range findings.Clusters {
		s.admit(Member{Destination: engine.Destination{Cluster: cluster, Pool: entry.Pool}, Entry: entry.Name})
	}
}

// addFailure reports a failure of the server once, though every finder may run into it.
func (s *Survey) addFailure(entry Entry, system report.System, err error) {
	if server, ok := errors.AsType[*kube.ServerError](err); ok {
		err = server
	}
	i := slices.IndexFunc(s.Gaps, func(g GapError) bool { return g.Entry == entry.Name && g.Seed == "" && g.Err.Error() == err.Error() })
	if i < 0 {
		i, s.Gaps = len(s.Gaps), append(s.Gaps, GapError{Entry: entry.Name, Err: err})
	}
	s.Gaps[i].Systems = append(s.Gaps[i].Systems, system)
}

// admit lists a cluster once, though two contexts may lead to it, as a master's
// and a seed's do. The one that reaches more of its servers wins.
func (s *Survey) admit(member Member) {
	key := admission{member.Cluster.Name, uidOf(member.Cluster)}
	switch twin, known := s.admitted[key]; {
	case !known || s.Members[twin].Pool == member.Pool:
		if s.admitted == nil {
			s.admitted = map[admission]int{}
		}
		s.admitted[key] = len(s.Members)
		s.Members = append(s.Members, member)
	case len(member.Cluster.Routes) > len(s.Members[twin].Cluster.Routes):
		s.Members[twin] = member
	}
}

// An admission is the same for a cluster through whichever context it was found.
type admission struct {
	name string
	uid  types.UID
}

// Err is set if the survey found no system at all.
func (s *Survey) Err(entries []Entry, finders []plan.Finder) error {
	if s.installed || len(s.Members) > 0 {
		return nil
	}
	if len(s.Gaps) > 0 {
		return s.gapError()
	}
	var names, sought []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	for _, finder := range finders {
		sought = append(sought, "\n  - "+finder.LooksFor())
	}
	return fmt.Errorf("context %s leads to no installation that has clusters. Looked for:%s\n"+
		"Use the kubeconfig of the master, seed, hub or management cluster; pick other --systems; say what the context itself should hold with -f, -k or --from; "+
		"or try it all with `kubectl usercluster sandbox`", strings.Join(names, ", "), strings.Join(sought, ""))
}

func (s *Survey) gapError() error {
	errs := make([]error, len(s.Gaps))
	for i, gap := range s.Gaps {
		errs[i] = gap
	}
	return errors.Join(errs...)
}

// Status is what concerns no single cluster.
func (s *Survey) Status() report.FleetStatus {
	status := report.FleetStatus{Warnings: s.Warnings}
	for _, gap := range s.Gaps {
		status.Errors = append(status.Errors, report.Note{Message: gap.Error()})
	}
	return status
}
