package read

import (
	"cmp"
	"net/http"
	"slices"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// plainJSON makes a server answer as one without aggregated discovery does.
type plainJSON struct{ http.RoundTripper }

func (p plainJSON) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Accept", "application/json")
	return p.RoundTripper.RoundTrip(r)
}

func TestAggregatedDiscoveryGivesTheSameKindsInTwoRequests(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Server(t, "main").Config())
	kindsOf := func(wrap func(http.RoundTripper) http.RoundTripper) []plan.Kind {
		config := proxy.Config()
		config.Wrap(wrap)
		proxy.Reset()
		catalog, err := new(Log).View(serverIn(t, poolFor(t, config), nil)).Catalog(t.Context())
		if err != nil || len(catalog.Gaps) > 0 || !slices.Contains(catalog.Kinds, plan.Deployment) {
			t.Fatalf("got %v and %v", catalog, err)
		}
		return slices.SortedFunc(slices.Values(catalog.Kinds), func(a, b plan.Kind) int {
			return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Name, b.Name))
		})
	}
	want := kindsOf(func(next http.RoundTripper) http.RoundTripper { return plainJSON{next} })
	if got := kindsOf(nil); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if requests := proxy.Requests(); len(requests) != 2 {
		t.Errorf("got %v, want the core group and all others", requests)
	}
}
