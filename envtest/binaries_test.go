//go:build unix

package envtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// bareMachine gives the test an empty cache, a release index that has nothing,
// and a PATH of one directory, which it returns, with only basic tools in it.
func bareMachine(t *testing.T) (path string) {
	t.Helper()
	path = t.TempDir()
	for _, tool := range []string{"sh", "cat", "cp", "mkdir", "rm"} {
		target, err := exec.LookPath(tool)
		must(t, err)
		must(t, os.Symlink(target, filepath.Join(path, tool)))
	}
	for name, value := range map[string]string{
		"PATH": path, "HOME": t.TempDir(), "TMPDIR": t.TempDir(),
		"XDG_CACHE_HOME": "", "KUBEBUILDER_ASSETS": "", "USERCLUSTER_KUBERNETES_VERSION": "",
	} {
		t.Setenv(name, value)
	}
	serveIndex(t, http.NotFound)
	return path
}

func serveIndex(t *testing.T, handler http.HandlerFunc) {
	t.Helper()
	server, original := httptest.NewServer(handler), envtest.DefaultBinaryAssetsIndexURL
	envtest.DefaultBinaryAssetsIndexURL = server.URL + "/index"
	t.Cleanup(func() {
		envtest.DefaultBinaryAssetsIndexURL = original
		server.Close()
	})
}

func writeScript(t *testing.T, path, body string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
}

func writeRelease(t *testing.T, dir, release string) string {
	t.Helper()
	writeScript(t, filepath.Join(dir, "etcd"), "")
	writeScript(t, filepath.Join(dir, "kube-apiserver"), "echo Kubernetes "+release)
	return dir
}

func inCache(t *testing.T, name string) string {
	t.Helper()
	cache, err := cacheDir()
	must(t, err)
	return filepath.Join(cache, name)
}

func TestSearchOrder(t *testing.T) {
	path := writeRelease(t, bareMachine(t), "v1.30.1")
	want := func(version, dir string) {
		t.Helper()
		if got, err := Assets(t.Context(), Options{KubernetesVersion: version}); got != dir {
			t.Errorf("version %q: got %q (%v), want %s", version, got, err, dir)
		}
	}
	want("", path)
	for _, release := range []string{"v1.29.4", "v1.34.9", "v1.34.10"} {
		writeRelease(t, inCache(t, release), release)
	}
	want("", inCache(t, "v1.34.10"))
	assets := writeRelease(t, t.TempDir(), "v1.34.0")
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	want("", assets)
	want("1.34", assets)
	want("v1.34.9", inCache(t, "v1.34.9"))
	want("1.30", path)
	want("1.3", "")
	t.Setenv("USERCLUSTER_KUBERNETES_VERSION", "1.29")
	want("", inCache(t, "v1.29.4"))

	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	_, err := Assets(t.Context(), Options{})
	wantError(t, err, "KUBEBUILDER_ASSETS", "lacks etcd or kube-apiserver")
}

func TestConcurrentRunsInstallOnce(t *testing.T) {
	path, calls := bareMachine(t), filepath.Join(t.TempDir(), "calls")
	release := writeRelease(t, t.TempDir(), "v1.30.3")
	writeScript(t, filepath.Join(path, "micromamba"), fmt.Sprintf(`[ "$1" = create ] || exit; echo "$*" >>%q; mkdir -p "$4"; cp -R %q "$4/bin"`, calls, release))
	writeScript(t, inCache(t, "staging/bin/kubectl"), "left by a killed run")

	var runs errgroup.Group
	logs := make([]strings.Builder, 4)
	for i := range logs {
		runs.Go(func() error {
			_, err := Assets(t.Context(), Options{KubernetesVersion: "1.30", Progress: &logs[i]})
			return err
		})
	}
	must(t, runs.Wait())
	if got := read(t, calls); strings.Count(got, "\n") != 1 {
		t.Errorf("micromamba ran more than once:\n%s", got)
	}
	wantText(t, read(t, calls), "--override-channels --channel conda-forge kubernetes-server=1.30 ")
	wantText(t, logs[0].String()+logs[1].String()+logs[2].String()+logs[3].String(), "from conda-forge", "Installed Kubernetes v1.30.3")
	if files, _ := filepath.Glob(inCache(t, "*/*")); len(files) != 2 {
		t.Errorf("the cache holds %v, want etcd and kube-apiserver", files)
	}
}

func TestFailedInstallQuotesMicromamba(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the download is tried next")
	}
	writeScript(t, filepath.Join(bareMachine(t), "micromamba"), "echo nothing provides it >&2; exit 1")
	_, err := Assets(t.Context(), Options{KubernetesVersion: "1.99"})
	wantError(t, err, "Kubernetes 1.99", "nothing provides it", "KUBEBUILDER_ASSETS")
}

func TestDownload(t *testing.T) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	must(t, files.AddFS(os.DirFS(filepath.Dir(writeRelease(t, filepath.Join(t.TempDir(), "envtest"), "v1.34.1")))))
	must(t, files.Close())
	must(t, zipped.Close())

	bareMachine(t)
	serveIndex(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/index" {
			_, _ = w.Write(archive.Bytes())
			return
		}
		fmt.Fprintln(w, "releases:")
		for release, content := range map[string][]byte{"v1.34.0": nil, "v1.34.1": archive.Bytes(), "v1.34.2-rc.0": nil, "v1.35.0": archive.Bytes()} {
			fmt.Fprintf(w, "  %s: {envtest-%[1]s-%s-%s.tar.gz: {hash: %x, selfLink: 'http://%s/archive'}}\n",
				release, runtime.GOOS, runtime.GOARCH, sha512.Sum512(content), r.Host)
		}
	})
	for version, want := range map[string]string{"1.34.0": "checksum", "1.35": `got "v1.34.1" instead`, "1.99": "no such release"} {
		_, err := Assets(t.Context(), Options{KubernetesVersion: version})
		wantError(t, err, want)
	}
	if files, _ := filepath.Glob(inCache(t, "*/*")); len(files) > 0 {
		t.Errorf("failed downloads left %v", files)
	}
	if dir, err := Assets(t.Context(), Options{}); dir != inCache(t, "v1.34.1") {
		t.Errorf("got %q (%v), want the newest stable release of the default minor", dir, err)
	}
}
