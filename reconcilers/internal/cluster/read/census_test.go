package read

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestACRDComesFromTheServersCacheOnlyIfTheScanVouchesForIt(t *testing.T) {
	cluster, name := testenv.Server(t, "main"), kube.Name{Name: "gauges.example.com"}
	if err := cluster.InstallCRDs(t.Context(), []byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gauges.example.com},
  spec: {group: example.com, names: {kind: Gauge, plural: gauges}, scope: Cluster,
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: current}}}]}}`)); err != nil {
		t.Fatal(err)
	}
	proxy := testenv.NewProxy(t, cluster.Config())
	pool := poolFor(t, proxy.Config())
	isCached := func(r testenv.Request) bool { return r.Query.Get("resourceVersion") == "0" }
	// get returns the CRD, and for each request that it took whether that went to the cache.
	get := func(scanFirst bool) (definition *plan.Live, cached []bool) {
		server := serverIn(t, pool, nil)
		if scanFirst {
			query := plan.Query{Kind: plan.CustomResourceDefinition, MetadataOnly: true}
			if err := new(Log).View(server).Scan(t.Context(), query, plan.Visitor{Start: func() {}, Visit: func(*plan.Live) {}}); err != nil {
				t.Fatal(err)
			}
		}
		proxy.Reset()
		definition, err := server.Get(t.Context(), plan.CustomResourceDefinition, name)
		if definition == nil {
			t.Fatal(err)
		}
		for _, request := range proxy.Requests() {
			cached = append(cached, isCached(request))
		}
		return definition, cached
	}
	current, cached := get(false)
	if !slices.Equal(cached, []bool{false}) {
		t.Errorf("without a scan, the reads from the cache are %v", cached)
	}
	// The cache may take a moment to catch up.
	testenv.Eventually(t, func() error {
		if current, cached = get(true); !slices.Equal(cached, []bool{true}) {
			return fmt.Errorf("after a scan, the reads from the cache are %v", cached)
		}
		return nil
	})

	// In protobuf, a text follows its length.
	encoded := func(version string) []byte { return append([]byte{byte(len(version))}, version...) }
	version := current.GetResourceVersion()
	proxy.Intercept(testenv.Rewrite(func(_ testenv.Request, body []byte) []byte {
		return bytes.ReplaceAll(body, encoded(version), encoded(strings.Repeat("0", len(version))))
	}).When(isCached))
	if got, cached := get(true); got.GetResourceVersion() != current.GetResourceVersion() || !slices.Equal(cached, []bool{true, false}) {
		t.Errorf("with a cache that is behind, got the version %s after the reads %v", got.GetResourceVersion(), cached)
	}
}
