package plugin

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// withoutKubeconfig keeps a test from reaching any cluster of whoever runs it.
func withoutKubeconfig(t *testing.T) {
	t.Helper()
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
}

func TestMistakesExitWithTwo(t *testing.T) {
	withoutKubeconfig(t)
	for args, want := range map[string]string{
		"dif":                                    "Did you mean this?\n\tdiff",
		"--nope":                                 "unknown flag: --nope",
		"diff --nope":                            "See 'kubectl usercluster diff --help'",
		"diff -o table":                          `invalid value "table" for --output`,
		"diff -o jsonpath={":                     "unclosed action",
		"diff -o go-template":                    "no template given",
		"diff --fail-on drift,typo":              "want drift, new, warning, critical, skipped or none",
		"diff --timeout 0":                       "must be above zero",
		"diff -v loud":                           "want a number",
		"diff shop --all":                        "--all cannot be used with",
		"diff -R":                                "--recursive needs -f or -k",
		"diff --contexts a --all-contexts":       "cannot be used with",
		"diff --contexts a --token t":            "--token cannot be used with --contexts",
		"diff --contexts a":                      `no context "a"`,
		"diff --all-contexts":                    "no contexts",
		"diff --kubeconfig missing":              "missing",
		"diff":                                   "try 'kubectl usercluster sandbox'",
		"diff --watch -o yaml":                   "-o yaml cannot be used with --watch",
		"diff --watch --fail-on warning":         "--fail-on cannot be used with --watch",
		"diff --health-address 127.0.0.1:0":      "--health-address needs --watch",
		"reconcile --yes --selector=":            "--selector is empty",
		"reconcile --yes --filename=":            "--filename is empty",
		"reconcile --yes --only=":                "--only is empty",
		"reconcile --yes --worker-name=":         "--worker-name is empty",
		"reconcile --yes --context=":             "--context is empty",
		"reconcile --yes --interactive-manager=": "--interactive-manager is empty",
		"diff --fail-on=":                        "--fail-on is empty",
		"reconcile --dry-run=true":               "want none, client or server",
		"reconcile --batch -1":                   "must not be negative",
		"reconcile --watch --dry-run":            "--dry-run cannot be used with --watch",
		"reconcile --watch --batch 2":            "--batch cannot be used with --watch",
		"reconcile --watch --lease-name leases":  "--lease-name needs --watch and --shards",
		"render --on master":                     "want user, seed or management",
		"render -o wide":                         `invalid value "wide"`,
		"inspect":                                "use 'kubectl usercluster diff'",
		"sandbox --backend vm":                   "want envtest or kind",
		"sandbox --systems rancher":              "want kkp, hive or capi",
		"sandbox --kubernetes-version new":       `invalid Kubernetes version "new"`,
		"version now":                            "takes no arguments",
		"completion tcsh":                        "takes one argument",
		"help nope":                              `unknown command "nope"`,
	} {
		t.Run(args, func(t *testing.T) {
			code, stdout, stderr := run(strings.Fields(args)...)
			if code != 2 || stdout != "" || !strings.HasPrefix(stderr, "error: ") {
				t.Errorf("exit code %d, standard output %q, standard error %q", code, stdout, stderr)
			}
			wantText(t, stderr, want)
		})
	}
}

func TestOutcomes(t *testing.T) {
	drifted := func(action report.Action) report.Cluster {
		return report.Cluster{Objects: []report.Object{{State: report.ObjectModified, Action: action}}}
	}
	failed := drifted(report.ActionUpdate)
	failed.Errors = []report.Note{{}}
	for name, test := range map[string]struct {
		cluster              report.Cluster
		failOn               string
		diff, repair, dryRun exitCode
	}{
		"in sync":           {report.Cluster{}, "drift,warning,skipped", 0, 0, 0},
		"drift":             {drifted(report.ActionUpdate), "drift", 1, 1, 0},
		"drift that stays":  {drifted(""), "none", 0, 1, 1},
		"error":             {failed, "none", 2, 2, 2},
		"warning":           {report.Cluster{Warnings: []report.Warning{{}}}, "warning", 1, 0, 0},
		"tolerated warning": {report.Cluster{Warnings: []report.Warning{{}}}, "drift", 0, 0, 0},
		"critical warning":  {report.Cluster{Warnings: []report.Warning{{Level: report.LevelError}}}, "critical", 1, 0, 0},
		"lesser warning":    {report.Cluster{Warnings: []report.Warning{{}}}, "critical", 0, 0, 0},
		"note":              {report.Cluster{Warnings: []report.Warning{{Level: report.LevelInfo}}}, "warning", 0, 0, 0},
		"skip":              {report.Cluster{Skipped: []report.Note{{}}}, "skipped", 1, 0, 0},
	} {
		r := report.New([]report.Cluster{test.cluster}, nil, nil)
		var got [3]exitCode
		for i, err := range []error{diffOutcome(r, strings.Split(test.failOn, ",")), repairOutcome(r), dryRunOutcome(r)} {
			errors.As(err, &got[i])
		}
		if want := [3]exitCode{test.diff, test.repair, test.dryRun}; got != want {
			t.Errorf("%s: diff, repair and dry run give %d, want %d", name, got, want)
		}
	}
}

func TestShimReplacesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "bin")
	path, err := installShim(dir)
	must(t, err)
	_, err = installShim(dir)
	must(t, err)

	must(t, os.WriteFile(path, []byte("mine"), 0o600))
	_, err = installShim(dir)
	if content, _ := os.ReadFile(path); err == nil || string(content) != "mine" {
		t.Errorf("the file holds %q, and the error is %v", content, err)
	}
}

func TestLongDurationsTakeDays(t *testing.T) {
	for text, want := range map[string]string{"30d": "720h0m0s", "1w12h": "180h0m0s", "1.5h": "1h30m0s", "0": "0s", "30": "", "d": ""} {
		var got longDuration
		if err := got.Set(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: got %s, %v; want %q", text, &got, err, want)
		}
	}
}
