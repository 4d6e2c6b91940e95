//go:build unix

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var projects = flag.String("projects", "", "the absolute path of a directory with the folders charts, kustomize and manifests, for BenchmarkProjects")

// projectsIn lists what one folder of the user's directory of real projects holds:
//
//	charts/NAME or charts/NAME.tgz   a chart that installs with its default values, or its bench-values.yaml
//	kustomize/NAME                   a kustomization, with its bases inside it or beside the folder
//	manifests/NAME                   a tree of plain manifests
func projectsIn(b *testing.B, folder string) (paths []string) {
	b.Helper()
	dir := *projects
	if dir == "" {
		b.Skipf("needs TESTFLAGS=-projects=DIR, with real projects in DIR/%s", folder)
	}
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if len(entries) == 0 {
		b.Skipf("needs real projects in %s: %v", filepath.Join(dir, folder), err)
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, folder, entry.Name()))
	}
	return paths
}

// newProjectServer calls no webhooks, since no Pod runs to answer them.
func newProjectServer(b *testing.B) *testenv.Cluster {
	b.Helper()
	return testenv.NewServer(b, envtest.ClusterOptions{Name: "projects", APIServerFlags: map[string]string{
		"disable-admission-plugins": "ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
	}})
}

// BenchmarkProjects checks what real projects publish, which nobody has tuned the plugin to.
func BenchmarkProjects(b *testing.B) {
	b.Run("Charts", benchmarkCharts)
	for _, kind := range []struct {
		name   string
		flags  []string
		target float64
	}{
		{"Kustomize", []string{"-k"}, 5},
		{"Manifests", []string{"-R", "-f"}, 25},
	} {
		b.Run(kind.name, func(b *testing.B) {
			for _, path := range projectsIn(b, strings.ToLower(kind.name)) {
				b.Run(filepath.Base(path), func(b *testing.B) { benchmarkFiles(b, path, kind.flags, kind.target) })
			}
		})
	}
}

func benchmarkCharts(b *testing.B) {
	charts, server := projectsIn(b, "charts"), newProjectServer(b)
	var installed []releaseName
	for i, chart := range charts {
		name := fmt.Sprint("chart-", i)
		// No hook's Job would ever finish.
		args := []string{"install", name, chart, "-n", name, "--create-namespace", "--no-hooks"}
		if values, _ := filepath.Glob(filepath.Join(chart, "bench-values.yaml")); values != nil {
			args = append(args, "--values", values[0])
		}
		testenv.Helm4.Run(b, server, args...)
		installed = append(installed, releaseName{name, name})
	}
	b.Run("Helm", func(b *testing.B) {
		nearAndFar(b, server, fmt.Sprintf("--from helm, %d real charts", len(charts)), 25, 25, func(kubeconfig string) (us, peer command) {
			return plugin(b, kubeconfig, "diff", "--from", "helm").allowingDrift(), helmDiff(b, kubeconfig, installed...)
		})
	})
	b.Run("All", func(b *testing.B) { benchmarkWholeCluster(b, server, fmt.Sprintf("%d real charts", len(charts))) })
}

func benchmarkFiles(b *testing.B, path string, flags []string, target float64) {
	b.Helper()
	server := newProjectServer(b)
	withFiles := func(args ...string) []string { return append(append(args, flags...), path) }
	// An object may come before its namespace or its CRD, so the first tries may fail.
	testenv.Eventually(b, func() error {
		_, err := kubectl(server.KubeconfigFile(), withFiles("apply", "--server-side")...).measure()
		return err
	})
	work := fmt.Sprintf("diff %s %s", flags[len(flags)-1], filepath.Base(path))
	nearAndFar(b, server, work, target, target, func(kubeconfig string) (us, peer command) {
		return plugin(b, kubeconfig, withFiles("diff")...).allowingDrift(), kubectl(kubeconfig, withFiles("diff", "--server-side")...).allowingDrift()
	})
}
