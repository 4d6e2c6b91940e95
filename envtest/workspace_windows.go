package envtest

import "io/fs"

// startWatchdog does nothing: on Windows, the next run cleans up.
func (*workspace) startWatchdog() {}

// isOurs is always true, since each user has a temporary directory of their own.
func isOurs(fs.FileInfo) bool { return true }
