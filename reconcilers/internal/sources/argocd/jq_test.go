package argocd

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
)

func TestPathOfJQ(t *testing.T) {
	for expression, want := range map[string]string{
		".spec.replicas":                         `["spec"]["replicas"]`,
		".webhooks[]?.clientConfig.caBundle":     `["webhooks"][*]["clientConfig"]["caBundle"]`,
		`.data."tls.crt"`:                        `["data"]["tls.crt"]`,
		`.metadata.annotations["a.b/c"]`:         `["metadata"]["annotations"]["a.b/c"]`,
		`.data.["a"] `:                           `["data"]["a"]`,
		".spec.rules[0]":                         `["spec"]["rules"][0]`,
		".data[]":                                `["data"][*] ["data"].*`,
		`.env[] | select(.name == "A") | .value`: `["env"][name="A"]["value"]`,
		`.ports[]?|select(.port==80).targetPort`: `["ports"][port="80"]["targetPort"]`,
		`.env[] | select(.name != "A")`:          "",
		`.env[] | select(.name | test("^A"))`:    "",
		`.spec | select(.paused == "a")`:         "",
		`.a, .b`:                                 "",
		`..`:                                     "",
		`.a["\(.b)"]`:                            "",
		"":                                       "",
	} {
		paths, ok := pathOfJQ(expression)
		if _, err := fieldpath.NewSet(paths); err != nil || strings.Join(paths, " ") != want || ok != (want != "") {
			t.Errorf("%s gives %q, %v and %v, want %s", expression, paths, ok, err, want)
		}
	}
}
