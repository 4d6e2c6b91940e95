package reconcilers_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Each case has a kind to itself, since the count of a kind decides how it is read.
func TestReadsSuitTheCluster(t *testing.T) {
	server := testenv.Server(t, "main")
	tests := map[string]struct {
		kind              string
		wanted, unrelated int
		// verbs, if set, are all that is allowed, and only in the two namespaces.
		verbs    string
		requests int
	}{
		"few objects are read by name":    {kind: "Secret", wanted: 2, unrelated: 50, requests: 4},
		"many take one list for each 500": {kind: "ConfigMap", wanted: 300, requests: 2},
		"a crowded kind is only probed":   {kind: "LimitRange", wanted: 4, unrelated: 300, requests: 1 + 2},
		"rights in namespaces":            {kind: "ResourceQuota", wanted: 20, verbs: "get,list", requests: 1 + 2},
		"no right to list":                {kind: "ServiceAccount", wanted: 20, verbs: "get", requests: 1 + 2 + 40},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			// The crowd sorts first, so a list would come to the wanted objects last.
			crowd, namespaces := "default", []string{server.Namespace(t), server.Namespace(t)}
			manifests := objects(test.kind, test.wanted, namespaces...)
			open(t, manifests+objects(test.kind, test.unrelated, crowd), reconcilers.Options{}, at(server.Config())).Repair(t.Context(), reconcilers.RepairOptions{})
			server.Delete(t, testenv.Ref{Kind: test.kind, Namespace: namespaces[1], Name: "app-1"})
			config := server.Config()
			if test.verbs != "" {
				config = userIn(t, server, test.verbs, namespaces)
			}

			proxy := testenv.NewProxy(t, config)
			summary := open(t, manifests, reconcilers.Options{}, at(proxy.Config())).Check(t.Context(), nil).Summary
			if summary.InSync != 2*test.wanted-1 || summary.Drifted != 1 {
				t.Errorf("got %+v", summary)
			}
			if requests := proxy.Requests(); len(requests) != test.requests || proxy.Connections() != 1 {
				t.Errorf("%d connections and %d requests, want 1 and %d: %v", proxy.Connections(), len(requests), test.requests, requests)
			}
			for _, request := range proxy.Requests() {
				if limit, _ := strconv.Atoi(request.Query.Get("limit")); request.Query.Has("resourceVersion") || limit == 0 && !strings.Contains(request.Path, "/app-") {
					t.Errorf("stale or unpaged: %s", request)
				}
			}
		})
	}
}

func TestRequestsToAServerAreBounded(t *testing.T) {
	const bound = 3
	server := testenv.Server(t, "main")
	proxy := testenv.NewProxy(t, server.Config())
	var mu sync.Mutex
	var inFlight, most int
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		inFlight += change
		most = max(most, inFlight)
	}
	proxy.Intercept(func(ctx context.Context, w http.ResponseWriter, r testenv.Request) bool {
		count(1)
		defer count(-1)
		return testenv.Delay(20*time.Millisecond)(ctx, w, r)
	})
	namespace := server.Namespace(t)
	manifests := objects("Secret", 20, namespace) + objects("Endpoints", 20, namespace)
	repaired := open(t, manifests, reconcilers.Options{ServerConcurrency: bound}, at(proxy.Config())).Repair(t.Context(), reconcilers.RepairOptions{})
	if repaired.Summary.Repaired != 40 || most > bound || most < 2 {
		t.Errorf("%d requests at once, with %+v", most, repaired.Summary)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	server := testenv.Server(t, "main")
	proxy := testenv.NewProxy(t, server.Config())
	arrivals := make(chan time.Time, 10)
	proxy.Intercept(func(_ context.Context, w http.ResponseWriter, _ testenv.Request) bool {
		if arrivals <- time.Now(); len(arrivals) > 1 {
			return false
		}
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	checked := open(t, objects("Secret", 1, server.Namespace(t)), reconcilers.Options{}, at(proxy.Config())).Check(t.Context(), nil)
	if checked.Clusters[0].State != report.ClusterDrifted {
		t.Fatalf("got %+v", checked.Clusters[0])
	}
	if first := <-arrivals; (<-arrivals).Sub(first) < 2*time.Second {
		t.Error("the request was sent again too early")
	}
}
