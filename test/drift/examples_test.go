package drift_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// ciScripts returns the shell scripts that check for drift in the examples of docs/ci.md.
func ciScripts(t *testing.T) (github, gitlab string) {
	page := testenv.ReadFile(t, filepath.Join(testenv.Root(), "docs", "ci.md"))
	var examples struct {
		Jobs struct {
			Drift struct{ Steps []struct{ Name, Run string } }
		}
		Drift struct{ Script []string }
	}
	for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if err := yaml.Unmarshal([]byte(block[1]), &examples); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range examples.Jobs.Drift.Steps {
		if step.Name == "Check" {
			github = step.Run
		}
	}
	return github, strings.Join(examples.Drift.Script, "\n")
}

func TestExamplesForCI(t *testing.T) {
	t.Parallel()
	needTools(t, "bash")
	s := newSubject(t, "")
	s.create(person, configMap("app", "mode: lax"))
	github, gitlab := ciScripts(t)
	for name, test := range map[string]struct {
		script, failOn, data string
		exitCode             int
		// written holds a text for each file.
		written map[string]string
	}{
		"GitHub at night":        {github, "drift", "mode: strict", 1, map[string]string{"summary": "manifests/app.yaml:1", "drift.md": "- strict"}},
		"GitHub, a pull request": {github, "none", "mode: strict", 0, map[string]string{"summary": "## 1 modified"}},
		"GitLab, drift":          {gitlab, "", "mode: strict", 10, map[string]string{"drift.xml": "<failure", "drift.html": "- strict"}},
		"GitLab, in sync":        {gitlab, "", "mode: lax", 0, map[string]string{"drift.xml": `failures="0"`, "drift.html": "No drift"}},
		"GitLab, a broken file":  {gitlab, "", "mode: [", 2, nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			manifest := "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: " + s.namespace + "}, data: {" + test.data + "}}"
			if err := os.Mkdir(filepath.Join(dir, "manifests"), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(dir, "manifests", "app.yaml"), []byte(manifest), 0o600); err != nil {
				t.Fatal(err)
			}
			// A path stands in for the base's revision.
			var base string
			if test.failOn == "none" {
				base = filepath.Join(dir, "base.yaml")
				if err := os.WriteFile(base, []byte(strings.Replace(manifest, test.data, "mode: lax", 1)), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			job := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", test.script)
			job.Dir, job.Env = dir, []string{
				"PATH=" + filepath.Dir(testenv.Plugin(t)) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + dir,
				"KUBECONFIG=" + s.cluster.KubeconfigFile(), "KUBECONFIG_TEXT=" + string(s.cluster.Kubeconfig()),
				"RUNNER_TEMP=" + dir, "GITHUB_STEP_SUMMARY=summary", "FAIL_ON=" + test.failOn, "BASE=" + base,
			}
			if output, err := job.CombinedOutput(); job.ProcessState.ExitCode() != test.exitCode {
				t.Fatalf("got %v, want the exit code %d\n%s", err, test.exitCode, output)
			}
			for file, want := range test.written {
				if got := testenv.ReadFile(t, filepath.Join(dir, file)); !strings.Contains(got, want) {
					t.Errorf("want %q in %s:\n%s", want, file, got)
				}
			}
		})
	}
}
