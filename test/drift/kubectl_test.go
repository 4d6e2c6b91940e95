package drift_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func needTools(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.SkipUnlessCI(t, "the test needs "+tool)
		}
	}
}

// Each command has a field manager of its own, and its own way to write.
func TestCasesOfKubectlCommands(t *testing.T) {
	t.Parallel()
	needTools(t, "kubectl", "sed")
	const container = ".spec.template.spec.containers[name=app]"
	edited := deployment("tty: true")
	cache := t.TempDir()
	for command, drift := range map[string][]string{
		"annotate deployment/app a=b":                 nil,
		"label deployment/app a=b":                    nil,
		"rollout restart deployment/app":              nil,
		"rollout pause deployment/app":                {".spec.paused"},
		"scale deployment/app --replicas=3":           {".spec.replicas"},
		"set env deployment/app A=b":                  {container + ".env[name=A]"},
		"set image deployment/app app=app:latest":     {container + ".image"},
		"set resources deployment/app --limits=cpu=1": {container + ".resources.limits.cpu"},
		"set serviceaccount deployment/app admin":     {".spec.template.spec.serviceAccount", ".spec.template.spec.serviceAccountName"},
		"edit deployment/app":                         {".spec.revisionHistoryLimit"},
		"apply -f -":                                  {container + ".tty"},
		"apply --server-side -f -":                    {container + ".tty"},
		"replace -f -":                                {container + ".tty"},
		"replace --force -f -":                        {container + ".tty"},

		`patch deployment/app -p {"spec":{"minReadySeconds":5}}`: {".spec.minReadySeconds"},
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, deployment(""))
			s.repair()
			before := body(s.get("Deployment", "app"))

			kubectl := exec.CommandContext(t.Context(), "kubectl", append(strings.Fields(command), "--namespace", s.namespace)...)
			kubectl.Stdin = strings.NewReader(edited)
			kubectl.Env = append(os.Environ(), "KUBECONFIG="+s.cluster.KubeconfigFile(), "KUBECACHEDIR="+cache, "KUBE_EDITOR=sed -i.orig s/Limit:.10/Limit:\\ 2/")
			if output, err := kubectl.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			got := s.diff()
			s.wantDrift(got, drift...)
			if drift == nil {
				return
			}
			wantText(t, got, `"manager":"kubectl`)
			wantNoText(t, got, `"manager":"kubectl-usercluster`)
			s.repair()
			if difference := cmp.Diff(before, body(s.get("Deployment", "app"))); difference != "" {
				t.Errorf("the repair did not restore the object:\n%s", difference)
			}
		})
	}
}
