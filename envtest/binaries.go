package envtest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Assets returns the directory of the kube-apiserver that Start would run with
// these options, and installs it if need be. An installed directory holds etcd
// and kubectl too, and suits KUBEBUILDER_ASSETS.
func Assets(ctx context.Context, opts Options) (string, error) {
	version, err := opts.version()
	if err != nil {
		return "", err
	}
	found, err := findBinaries(ctx, version, &progress{out: opts.Progress})
	if err != nil {
		return "", err
	}
	return filepath.Dir(found.apiServer), nil
}

// binaries holds absolute paths. controllerManager is empty where there is none.
type binaries struct{ etcd, apiServer, controllerManager string }

// findBinaries tries KUBEBUILDER_ASSETS, the cache and PATH, and then installs.
func findBinaries(ctx context.Context, version kubeVersion, progress *progress) (binaries, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		found, ok := binariesIn(dir)
		if !ok {
			return binaries{}, fmt.Errorf("KUBEBUILDER_ASSETS is %s, which lacks etcd or kube-apiserver: correct it or unset it", dir)
		}
		if found.areOf(ctx, version) {
			return found, nil
		}
		progress.printf("Passing over KUBEBUILDER_ASSETS, which is not Kubernetes %s", version)
	}
	cacheable := cmp.Or(version, defaultVersion)
	cache, cacheErr := cacheDir()
	if cacheErr == nil {
		if found, ok := cachedBinaries(cache, cacheable); ok {
			return found, nil
		}
	}
	if found, ok := lookUp(""); ok && found.areOf(ctx, version) {
		return found, nil
	}
	if cacheErr != nil {
		return binaries{}, fmt.Errorf("nowhere to install Kubernetes %s: %w", cacheable, cacheErr)
	}
	found, err := install(ctx, cache, cacheable, progress)
	if err != nil {
		return binaries{}, fmt.Errorf("installing Kubernetes %s: %w\nTo supply etcd and kube-apiserver yourself, set KUBEBUILDER_ASSETS to their directory", cacheable, err)
	}
	return found, nil
}

// cacheDir holds a directory per release, such as v1.34.3.
func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "kubectl-usercluster", "envtest", runtime.GOOS+"-"+runtime.GOARCH), err
}

func cachedBinaries(cache string, version kubeVersion) (binaries, bool) {
	entries, _ := os.ReadDir(cache) // An unreadable cache is an empty one.
	var releases []string
	for _, entry := range entries {
		releases = append(releases, entry.Name())
	}
	release := version.newest(releases)
	if release == "" {
		return binaries{}, false
	}
	return binariesIn(filepath.Join(cache, release))
}

func binariesIn(dir string) (binaries, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return binaries{}, false
	}
	return lookUp(dir)
}

// lookUp searches dir, or PATH if dir is empty.
func lookUp(dir string) (binaries, bool) {
	find := func(name string) string {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			return ""
		}
		return path
	}
	found := binaries{find("etcd"), find("kube-apiserver"), find("kube-controller-manager")}
	return found, found.etcd != "" && found.apiServer != ""
}

func (b binaries) areOf(ctx context.Context, version kubeVersion) bool {
	if version == "" {
		return true
	}
	release, err := b.release(ctx)
	return err == nil && version.admits(release)
}

// release returns the API server's version, such as "v1.34.3".
func (b binaries) release(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, b.apiServer, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("running kube-apiserver --version: %w", err)
	}
	release := strings.TrimPrefix(strings.TrimSpace(string(output)), "Kubernetes ")
	// Rebuilds add suffixes such as "-dirty".
	release, _, _ = strings.Cut(release, "-")
	return release, nil
}
