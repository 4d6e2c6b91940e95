package envtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	workspacePrefix = "usercluster-fleet-"
	lockFile        = "lock"
	// claimFile is written once the lock is held. Without it, a free lock could
	// mean that the owner is about to take it.
	claimFile = "claimed"
)

// liveWorkspaces keeps the garbage collector from closing the lock and the
// watchdog's pipe of a fleet that its caller no longer refers to.
var liveWorkspaces sync.Map

// workspace is the private directory of a fleet. Its owner holds a lock in it,
// which the system frees however the owner ends.
type workspace struct {
	dir  string
	lock *flock.Flock

	mu      sync.Mutex
	closers []func()
}

func newWorkspace(progress *progress) (*workspace, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	removeAbandoned(parent, progress)
	dir, err := os.MkdirTemp(parent, workspacePrefix)
	if err != nil {
		return nil, fmt.Errorf("making a directory for the fleet: %w", err)
	}
	w := &workspace{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	if err = w.lock.Lock(); err == nil {
		err = os.WriteFile(filepath.Join(dir, claimFile), nil, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, w.remove())
	}
	liveWorkspaces.Store(w, nil)
	return w, nil
}

// onRemove registers something of this process that must end with the workspace.
func (w *workspace) onRemove(closer func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closers = append(w.closers, closer)
}

func (w *workspace) runClosers() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, closer := range w.closers {
		closer()
	}
	w.closers = nil
}

// remove ends all that runs from the workspace and deletes it. If something
// cannot be ended, the directory stays so that a later run tries again.
func (w *workspace) remove() error {
	defer liveWorkspaces.Delete(w)
	err := errors.Join(killServers(w.dir), deleteKindClusters(w.dir))
	w.runClosers()
	if err != nil {
		return errors.Join(err, w.lock.Close())
	}
	_ = os.Remove(filepath.Join(w.dir, claimFile)) // Keeps other runs out from here on.
	return errors.Join(w.lock.Close(), os.RemoveAll(w.dir))
}

// removeAbandoned cleans up after this user's runs that were killed.
func removeAbandoned(parent string, progress *progress) {
	entries, _ := os.ReadDir(parent) // Making our own directory reports what is wrong.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), workspacePrefix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if info, err := entry.Info(); err != nil || !info.IsDir() || !isOurs(info) {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, claimFile)); err != nil {
			continue
		}
		w := &workspace{dir: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDWR))}
		if locked, _ := w.lock.TryLock(); !locked {
			continue
		}
		progress.printf("Cleaning up %s, left by a run that was killed", dir)
		if err := w.remove(); err != nil {
			progress.printf("Warning: %v", err)
		}
	}
}
