package records_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestControllersRemovalIsHeldAndAPersonsIsRepaired(t *testing.T) {
	type write struct{ manager, patch string }
	const (
		remove = "data: {limit: null}"
		note   = "metadata: {annotations: {seen: 'yes'}}"
	)
	cases := map[string]struct {
		writes []write
		// heldLater is the verdict once etcd has compacted the earlier versions.
		held, heldLater bool
	}{
		"person":                     {[]write{{person, remove}}, false, false},
		"controller-with-a-note":     {[]write{{"tuner", "{" + remove + ", " + note + "}"}, {person, "metadata: {labels: {a: b}}"}}, true, true},
		"controller-of-that-map":     {[]write{{"tuner", "data: {own: value}"}, {"tuner", remove}}, true, true},
		"person-after-a-note":        {[]write{{"tuner", note}, {person, remove}}, false, true},
		"person-beside-a-controller": {[]write{{"tuner", "data: {own: value}"}, {person, "data: {limit: null, mode: edited}"}}, false, true},
		"person-beside-kubernetes":   {[]write{{"kube-controller-manager", note}, {person, remove}}, false, false},
	}
	for _, compacted := range []bool{false, true} {
		for _, source := range []string{"helm", "last-applied"} {
			s := newScene(t, source)
			var documents strings.Builder
			var held []string
			for name := range cases {
				documents.WriteString(configMap(name, "limit: low, mode: wanted"))
			}
			if manifest := documents.String(); source == "helm" {
				s.deploy("helm", record{name: "app", manifest: manifest})
			} else {
				s.kubectl(manifest, "apply", "-f", "-")
			}
			for name, c := range cases {
				for _, w := range c.writes {
					s.Patch(t, w.manager, s.ref("ConfigMap", name), w.patch)
				}
				if c.held || compacted && c.heldLater {
					held = append(held, "controller-write ConfigMap "+name)
				}
			}
			if compacted {
				s.proxy.Intercept(testenv.Refuse(http.StatusGone).When(func(r testenv.Request) bool { return r.Query.Get("resourceVersionMatch") == "Exact" }))
			}
			repaired := s.repair()
			s.wantHeld(repaired, held...)
			wantText(t, repaired, "does not record who removes a field, and a controller, tuner, may have")
			s.wantField("<nil>", "ConfigMap", "controller-with-a-note", "data", "limit")
			s.wantField("wanted", "ConfigMap", "person-beside-a-controller", "data", "mode")
			s.wantHeld(s.allowing(report.ReasonControllerWrite).repair())
		}
	}
}

func TestProgramThatInstalledAReleaseIsNotTakenForTheRemover(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("installer", record{name: "app", manifest: configMap("app", "only: key") + deployment("web", "", "args: [serve]")})
	s.edit("ConfigMap", "app", "data: {only: null}")
	s.edit("Deployment", "web", "[{op: remove, path: /spec/template/spec/containers/0/args}]")
	s.wantHeld(s.repair())
}

func TestControllersFieldThatARepairWouldStrandHoldsIt(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "app", manifest: deployment("web", "", "resources: {limits: {memory: 64Mi}}")})
	const resources = "/spec/template/spec/containers/0/resources"
	s.edit("Deployment", "web", "[{op: replace, path: "+resources+"/limits/memory, value: 2Gi}]")
	s.Patch(t, "tuner", s.ref("Deployment", "web"), "[{op: add, path: "+resources+"/requests, value: {memory: 1Gi}}]")
	s.wantHeld(s.repair(), "controller-write Deployment web")
	s.wantNoWrites()
	s.wantHeld(s.allowing(report.ReasonControllerWrite).repair())
	if spec := s.field("Deployment", "web", "spec"); strings.Contains(spec, "Gi") {
		t.Errorf("its spec is %s", spec)
	}
}
