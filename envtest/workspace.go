package envtest

import (
	"errors"
	"os"
)

type workspace struct{ dir string }

func newWorkspace(*progress) (*workspace, error) {
	dir, err := os.MkdirTemp("", "usercluster-fleet-")
	return &workspace{dir}, err
}

func (w *workspace) remove() error { return errors.Join(killServers(w.dir), os.RemoveAll(w.dir)) }
