// Package atomicfile replaces users' files so that a reader, or a process that
// is killed, never leaves or sees half of one.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// Write creates a file with the permissions perm, or replaces one and keeps its
// permissions. A symbolic link stays, and the file that it leads to is replaced.
func Write(path string, data []byte, perm fs.FileMode) error {
	info, err := os.Stat(path)
	if err == nil {
		perm = info.Mode().Perm()
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicwriter.WriteFile(path, data, perm)
}
