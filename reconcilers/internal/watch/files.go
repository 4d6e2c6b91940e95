package watch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Files are the manifests on disk.
type Files struct {
	// Paths lists the files and directories that were last read.
	Paths func() []string
	// Concern reports whether a write to a file could change the manifests.
	Concern func(path string) bool
	// Reload keeps the last manifests if it fails.
	Reload func() (changed bool, err error)
	// Quiet is how long the files must be left alone before they are read, so
	// that we do not act on one that is half written.
	Quiet time.Duration
}

// restartsQuiet lets any entry call for a reading, since it may be a link that
// matters. Only manifests and new directories, which may be filling with them,
// put off one that is pending: a busy neighbour must not do so for ever.
func (f *Files) restartsQuiet(event fsnotify.Event, pending bool) bool {
	return f.Concern(event.Name) || !pending && event.Op != fsnotify.Write ||
		event.Has(fsnotify.Create) && directoryOf(event.Name) == event.Name
}

// watchFiles starts to collect changes, which follow then acts on until ctx ends.
func (w *watcher) watchFiles() (follow func(context.Context), err error) {
	disk, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch the manifests: %w", err)
	}
	if err := watchDirectories(disk, w.Files.Paths()); err != nil {
		disk.Close()
		return nil, err
	}
	return func(ctx context.Context) {
		defer disk.Close()
		// The first reading covers the time since the manifests were loaded.
		quiet, pending := time.NewTimer(w.Files.Quiet), true
		for {
			select {
			case <-ctx.Done():
				return
			case <-disk.Errors:
				// Events were lost.
				quiet.Reset(w.Files.Quiet)
				pending = true
			case event := <-disk.Events:
				if w.Files.restartsQuiet(event, pending) {
					quiet.Reset(w.Files.Quiet)
					pending = true
				}
			case <-quiet.C:
				if pending = w.reloadFiles(disk) != nil; pending {
					// The cure may lie in a directory that we do not know yet.
					quiet.Reset(max(w.Files.Quiet, time.Second))
				}
			}
		}
	}, nil
}

func (w *watcher) reloadFiles(disk *fsnotify.Watcher) error {
	changed, err := w.Files.Reload()
	if err != nil {
		err = fmt.Errorf("the last valid manifests stay in force: %w", err)
	} else {
		err = watchDirectories(disk, w.Files.Paths())
	}
	w.outlet.setError(fromFiles, err)
	if changed {
		w.recheckAll()
	}
	return err
}

// watchDirectories watches directories and not files, since editors, git and
// the kubelet replace a file instead of writing to it.
func watchDirectories(disk *fsnotify.Watcher, paths []string) error {
	directories := map[string]bool{}
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() {
			directories[filepath.Dir(path)] = true
		} else {
			directories[path] = true
		}
		if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			// A link that leads nowhere has failed the loading already.
			if target, err := filepath.EvalSymlinks(path); err == nil {
				directories[directoryOf(target)] = true
			}
		}
	}
	for directory := range directories {
		if err := disk.Add(directory); err != nil {
			return fmt.Errorf("cannot watch %s: %w", directory, err)
		}
		watchLinksAbove(disk, directory)
	}
	return nil
}

// watchLinksAbove sees a link on the way to a directory being repointed, which
// is how git-sync and deployment scripts publish a revision.
func watchLinksAbove(disk *fsnotify.Watcher, directory string) {
	for path := directory; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			// A link in a directory that we may not read is the system's, and stays.
			_ = disk.Add(filepath.Dir(path))
		}
	}
}

func directoryOf(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path
	}
	return filepath.Dir(path)
}
