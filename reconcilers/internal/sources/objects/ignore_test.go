package objects

import (
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestPointerBecomesAPath(t *testing.T) {
	wanted := plan.Body{
		"data":       plan.Body{"0": "a key", "a/b~c": ""},
		"containers": []any{plan.Body{"name": "app"}, plan.Body{"name": "twin"}, plan.Body{"name": "twin"}},
	}
	for pointer, want := range map[string]plan.Path{
		"data/0":             `["data"]["0"]`,
		"data/a~1b~0c":       `["data"]["a/b~c"]`,
		"data/*":             `["data"]["*"]`,
		"containers/0/image": `["containers"][name="app"]["image"]`,
		"containers/2":       `["containers"][2]`,
		"containers/7/env/0": `["containers"][7]["env"][0]`,
	} {
		if got := pathOf(pointer, wanted); got != want {
			t.Errorf("/%s gives %s, want %s", pointer, got, want)
		}
	}
}
