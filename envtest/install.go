package envtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// programs are what the cache keeps of a release.
var programs = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"}

// install adds a release to the cache. One process installs at a time, and the
// release appears by a rename, so nobody sees half of one.
func install(ctx context.Context, cache string, version kubeVersion, progress *progress) (binaries, error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return binaries{}, err
	}
	lock := flock.New(filepath.Join(cache, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		progress.printf("Waiting for another process that is installing into %s", cache)
		_, err = lock.TryLockContext(ctx, pollInterval)
	}
	if err != nil {
		return binaries{}, err
	}
	defer lock.Close()
	if found, ok := cachedBinaries(cache, version); ok {
		return found, nil
	}

	staging := filepath.Join(cache, "staging")
	bin := filepath.Join(staging, "bin")
	if err := errors.Join(os.RemoveAll(staging), os.MkdirAll(bin, 0o700)); err != nil {
		return binaries{}, err
	}
	defer os.RemoveAll(staging)
	defer progress.heartbeat("Still installing")()
	if err := fetch(ctx, bin, version, progress); err != nil {
		return binaries{}, err
	}

	staged, ok := binariesIn(bin)
	if !ok {
		return binaries{}, errors.New("the release lacks etcd or kube-apiserver")
	}
	release, err := staged.release(ctx)
	if err != nil {
		return binaries{}, err
	}
	if !version.admits(release) {
		return binaries{}, fmt.Errorf("got %q instead", release)
	}
	dir := filepath.Join(cache, release)
	if err := errors.Join(os.RemoveAll(dir), os.Rename(bin, dir)); err != nil {
		return binaries{}, err
	}
	progress.printf("Installed Kubernetes %s in %s", release, dir)
	found, _ := binariesIn(dir)
	return found, nil
}

// fetch fills bin. It may use bin's parent as scratch space.
func fetch(ctx context.Context, bin string, version kubeVersion, progress *progress) error {
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		progress.printf("Installing Kubernetes %s and etcd from conda-forge; this is done once", version)
		// Only on Linux is conda-forge known to have the servers.
		if err := fetchFromConda(ctx, micromamba, bin, version); err == nil || runtime.GOOS == "linux" {
			return err
		}
	}
	progress.printf("Downloading Kubernetes %s and etcd from envtest's releases; this is done once", version)
	return download(ctx, bin, version)
}

func fetchFromConda(ctx context.Context, micromamba, bin string, version kubeVersion) error {
	scratch := filepath.Dir(bin)
	// A root of its own keeps the packages out of the user's conda cache.
	prefix, root := filepath.Join(scratch, "env"), filepath.Join(scratch, "root")
	cmd := exec.CommandContext(ctx, micromamba, "create", "--yes",
		"--prefix", prefix, "--root-prefix", root,
		"--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+string(version), "kubernetes-client="+string(version), "etcd")
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", errors.Join(ctx.Err(), err), lastLines(output))
	}
	for _, program := range programs {
		path, err := filepath.EvalSymlinks(filepath.Join(prefix, "bin", program))
		if err == nil {
			err = os.Rename(path, filepath.Join(bin, program))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// This takes the environment off the user's list, where it would be harmless.
	_ = exec.CommandContext(ctx, micromamba, "env", "remove", "--yes", "--prefix", prefix, "--root-prefix", root).Run()
	return nil
}
