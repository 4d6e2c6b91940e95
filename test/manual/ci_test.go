package manual_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// ciScripts returns the scripts of the examples in docs/ci.md: GitHub's by the name of their step, and "GitLab".
func ciScripts(t *testing.T) map[string]string {
	t.Helper()
	var examples struct {
		Jobs struct {
			Drift struct{ Steps []struct{ Name, Run string } }
		}
		Drift struct{ Script []string }
	}
	for _, block := range codeBlocks(t, "docs/ci.md", "yaml") {
		must(t, yaml.Unmarshal([]byte(block), &examples))
	}
	scripts := map[string]string{"GitLab": strings.Join(examples.Drift.Script, "\n")}
	for _, step := range examples.Jobs.Drift.Steps {
		scripts[step.Name] = step.Run
	}
	return scripts
}

// checkJobs runs each job in a repository whose last commit changes a ConfigMap that is live as the first has it.
func (s shell) checkJobs(t *testing.T) {
	t.Helper()
	scripts := ciScripts(t)
	kubeconfig, _ := s.run(t, "kubectl config view --minify --raw --context prod")
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: default}, data: {mode: %s}}"
	s.run(t, "printf '"+manifest+"' lax | kubectl --context prod create -f -")
	for name, test := range map[string]struct {
		script, mode string
		env          []string
		exitCode     int
		// written holds a text for each file.
		written map[string]string
	}{
		"GitHub at night":         {"Check", "strict", []string{"FAIL_ON=drift"}, 1, map[string]string{"summary": "manifests/app.yaml:1", "drift.md": "- strict"}},
		"GitHub, a pull request":  {"Check", "strict", []string{"FAIL_ON=none", "BASE=HEAD^1"}, 0, map[string]string{"summary": "## 1 modified"}},
		"GitLab, drift":           {"GitLab", "strict", nil, 10, map[string]string{"drift.xml": "<failure", "drift.html": "- strict"}},
		"GitLab, in sync":         {"GitLab", "lax", nil, 0, map[string]string{"drift.xml": `failures="0"`, "drift.html": "No drift"}},
		"GitLab, a broken file":   {"GitLab", "[", nil, 2, nil},
		"GitLab, a merge request": {"GitLab", "strict", []string{"CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD^1"}, 10, map[string]string{"drift.html": "1 modified"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := s
			job.dir = t.TempDir()
			job.run(t, "git init && mkdir manifests && for mode in lax '"+test.mode+"'; do printf '"+manifest+`' "$mode" >manifests/app.yaml;
				git add . && git -c user.name=ci -c user.email=ci@example.com commit --allow-empty -m change; done`)
			file := filepath.Join(job.dir, "prod")
			must(t, os.WriteFile(file, []byte(kubeconfig), 0o600))

			cmd := job.command(t, scripts[test.script], append(test.env,
				"KUBECONFIG="+file, "KUBECONFIG_TEXT="+kubeconfig, "RUNNER_TEMP="+job.dir, "GITHUB_STEP_SUMMARY=summary")...)
			if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != test.exitCode {
				t.Fatalf("got %v, want the exit code %d\n%s", err, test.exitCode, output)
			}
			for file, want := range test.written {
				if got := testenv.ReadFile(t, filepath.Join(job.dir, file)); !strings.Contains(got, want) {
					t.Errorf("want %q in %s:\n%s", want, file, got)
				}
			}
		})
	}
}
