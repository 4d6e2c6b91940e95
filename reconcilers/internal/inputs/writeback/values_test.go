package writeback

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestGuessFindsTheValueOfTheRightComponent(t *testing.T) {
	var defaults plan.Body
	if err := yaml.Unmarshal([]byte(`
csi: {enabled: false, image: {repository: acme/store, tag: "1.2.3"}, resources: {}}
injector: {resources: {}}
server: {image: {repository: acme/store, tag: "1.2.3"}, resources: {}, strategy: {kind: rolling}}
`), &defaults); err != nil {
		t.Fatal(err)
	}
	object := namesOf(plan.Body{"metadata": plan.Body{"name": "store", "labels": plan.Body{"component": "server"}}})
	for _, test := range []struct {
		field         string
		desired, live any
		want          string
	}{
		{"image", "acme/store:1.2.3", "acme/store:2", "server.image.tag=2"},
		{"image", "acme/store:1.2.3", "mirror/store:2", "server.image=map[repository:mirror/store tag:2]"},
		{"resources.limits.memory", nil, "1Gi", "server.resources.limits.memory=1Gi"},
		{"strategy", "Slow", "Fast", "=<nil>"},
	} {
		path, value, _ := guess(settingsOf(nil, nil, defaults), object, fieldpath.Fields(strings.Split(test.field, ".")...), test.desired, test.live)
		if got := fmt.Sprintf("%s=%v", strings.Join(path, "."), value); got != test.want {
			t.Errorf("%s %v: got %s, want %s", test.field, test.live, got, test.want)
		}
	}
}
