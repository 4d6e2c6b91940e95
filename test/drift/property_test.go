package drift_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// podFeatures are strategic merge patches to a pod's spec, in which # stands
// for a number. No two touch the same field.
var podFeatures = []string{
	"containers: [{name: app, env: [{name: A, value: a#}]}]",
	"containers: [{name: app, env: [{name: B, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['a#']\"}}}]}]",
	"containers: [{name: app, args: [--a, --b#]}]",
	"containers: [{name: app, resources: {limits: {cpu: #000m}}}]",
	"containers: [{name: app, resources: {requests: {memory: #024Mi}}}]",
	"containers: [{name: app, ports: [{containerPort: 80, name: http#}]}]",
	"containers: [{name: app, readinessProbe: {httpGet: {port: 8#}}}]",
	"containers: [{name: app, securityContext: {runAsUser: #}}]",
	"containers: [{name: app, securityContext: {capabilities: {drop: [C#]}}}]",
	"containers: [{name: side, image: 'side:#'}]",
	"initContainers: [{name: init, image: 'init:#'}]",
	"volumes: [{name: config, configMap: {name: config#}}]",
	"volumes: [{name: keys, secret: {secretName: keys#}}]",
	"tolerations: [{key: pool#, operator: Exists}]",
	"nodeSelector: {pool: p#}",
	"imagePullSecrets: [{name: registry}]",
	"securityContext: {fsGroup: #}",
	"serviceAccountName: account#",
	"terminationGracePeriodSeconds: #",
	"topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule, maxSkew: #}]",
}

// A generator makes workloads and edits from a seed.
type generator struct {
	*rand.Rand

	t    *testing.T
	kind string
}

func (g generator) feature(index int) map[string]any {
	var spec map[string]any
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(podFeatures[index], "#", fmt.Sprint(1+g.IntN(3)))), &spec); err != nil {
		g.t.Fatal(err)
	}
	return map[string]any{"spec": map[string]any{"template": map[string]any{"spec": spec}}}
}

// workload has about half of the given features.
func (g generator) workload(features []int) *unstructured.Unstructured {
	object := testenv.Objects(g.t, strings.Replace(deployment(""), "Deployment", g.kind, 1))[0]
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	for _, index := range features {
		if err == nil && g.IntN(2) == 0 {
			object.Object, err = strategicpatch.StrategicMergeMapPatch(object.Object, g.feature(index), typed)
		}
	}
	if err != nil {
		g.t.Fatal(err)
	}
	return object
}

// A repaired object, whatever its past, equals one that was made from the
// manifest and that only controllers have edited.
func TestRepairConvergesAndKeepsControllersFields(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
			g.kind = []string{"Deployment", "DaemonSet", "StatefulSet"}[g.IntN(3)]
			features := g.Perm(len(podFeatures))
			controllers, others := features[:4], features[4:]
			older, wanted := g.workload(others), g.workload(others)

			s, model := newSubject(t, asJSON(older)), newSubject(t, "")
			model.create("model", asJSON(wanted))
			if g.IntN(3) == 0 {
				s.create("kubectl-create", s.manifest)
			} else {
				s.repair()
			}
			for i, index := range controllers {
				edit{Patch: g.feature(others[g.IntN(len(others))])}.send(s, wanted, []string{person, "k9s"}[i%2])
				kept := edit{Patch: g.feature(index)}
				kept.send(s, wanted, controller)
				kept.send(model, wanted, controller)
			}

			s.manifest = asJSON(wanted)
			s.repair()
			// The place of a controller's item in a list is not ours to keep.
			if difference := cmp.Diff(body(model.get(g.kind, "app")), body(s.get(g.kind, "app")), anyOrder); difference != "" {
				t.Errorf("-model +repaired:\n%s", difference)
			}
		})
	}
}

var anyOrder = cmpopts.SortSlices(func(a, b any) bool { return asJSON(a) < asJSON(b) })
