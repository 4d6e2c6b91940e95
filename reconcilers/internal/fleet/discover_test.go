package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// A stubFinder finds some clusters, unless it fails.
type stubFinder struct {
	system report.System
	names  []string
	fail   func() error
}

func (f stubFinder) System() report.System { return f.system }
func (f stubFinder) LooksFor() string      { return "stubs" }

func (f stubFinder) Find(context.Context, plan.Explorer) (plan.Findings, error) {
	if f.fail != nil {
		return plan.Findings{}, f.fail()
	}
	findings := plan.Findings{Installed: true}
	for _, name := range f.names {
		findings.Clusters = append(findings.Clusters, &plan.Cluster{Name: name, System: f.system})
	}
	return findings, nil
}

func listing(system report.System, names ...string) plan.Finder {
	return stubFinder{system: system, names: names}
}

func TestAFailedFinderKeepsOnlyItsOwnClusters(t *testing.T) {
	for cause, fail := range map[string]func() error{
		"forbidden":    func() error { return errors.New("forbidden") },
		"no answer":    func() error { return &kube.ServerError{Err: errors.New("no answer")} },
		"out of range": func() error { return []error{}[len(t.Name())] },
	} {
		entries := []Entry{{Name: "main"}}
		last := Discover(t.Context(), entries, []plan.Finder{listing("one", "hidden"), listing("two", "deleted")})
		next := Discover(t.Context(), entries, []plan.Finder{stubFinder{system: "one", fail: fail}, listing("two", "new")})
		next.KeepUnlisted(last)
		if got, want := next.names(), []string{"hidden", "new"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", cause, got, want)
		}
		if errs := next.Status().Errors; len(errs) != 1 || !strings.Contains(errs[0].Message, cause) {
			t.Errorf("%s: the errors are %v", cause, errs)
		}
	}
}
