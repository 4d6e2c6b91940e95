package envtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// process is an entry of the system's process table.
type process struct {
	pid     int
	program string // the path it was started by
	args    string // joined by spaces
}

// ownershipFlag returns the flag by which a server names its directory.
func ownershipFlag(program string) string {
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "etcd":
		return "--data-dir="
	case "kube-apiserver":
		return "--egress-selector-config-file="
	case "kube-controller-manager":
		return "--kubeconfig="
	}
	return ""
}

// servesFrom reports whether p is a server started with its files under dir.
// That directory is private and randomly named, which makes this proof of
// ownership where a recorded process ID, which may have been reused, is not.
func (p process) servesFrom(dir string) bool {
	flag := ownershipFlag(p.program)
	return flag != "" && strings.Contains(" "+p.args, " "+flag+dir+string(filepath.Separator))
}

// killServers ends the servers whose files are under dir, and waits for them to go.
func killServers(dir string) error {
	var listErr error
	err := retry(context.Background(), func(ctx context.Context) error {
		var processes []process
		processes, listErr = listProcesses(ctx)
		var running error
		for _, p := range processes {
			if !p.servesFrom(dir) {
				continue
			}
			running = fmt.Errorf("%s (process %d) is still running", p.program, p.pid)
			if handle, err := os.FindProcess(p.pid); err == nil {
				_ = handle.Kill() // The next round shows whether it worked.
				_ = handle.Release()
			}
		}
		return running
	})
	if listErr != nil {
		return fmt.Errorf("listing processes: %w", listErr)
	}
	return err
}
