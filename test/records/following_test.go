package records_test

import (
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func TestWatchSeesWhatIsAppliedWhileAReleaseStaysDrifted(t *testing.T) {
	s := newScene(t, "all")
	chart := testenv.Chart(t, map[string]string{"templates/app.yaml": configMap("frozen", "mode: first")})
	s.helm(testenv.Helm4, "install", "app", chart)
	s.edit("ConfigMap", "frozen", "{immutable: true, data: {mode: edited}}")
	await := s.watch()
	await(`"needs-recreate"`)
	s.kubectl(configMap("later", "mode: first"), "apply", "-f", "-")
	await(`"name":"later"`)
}
