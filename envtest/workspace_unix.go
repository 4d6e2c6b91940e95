//go:build unix

package envtest

import (
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript waits for its input to close, which happens however this
// process ends, and then does the work of killServers. Without ps it leaves
// everything to the next run.
const watchdogScript = `
read -r _
table=$(ps -A -ww -o pid= -o args=) || exit
printf '%s\n' "$table" | while read -r pid command; do
	case ${command%% -*} in
	*/etcd) flag=--data-dir ;;
	*/kube-apiserver) flag=--egress-selector-config-file ;;
	*/kube-controller-manager) flag=--kubeconfig ;;
	*) continue ;;
	esac
	case $command in *" $flag=$1/"*) kill -9 "$pid" ;; esac
done
sleep 1
rm -rf "$1"`

// startWatchdog has the servers end with this process. A signal handler would
// take Ctrl-C away from the caller, and would miss a panic or a SIGKILL.
func (w *workspace) startWatchdog() {
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "watchdog", w.dir) //nolint:noctx // It must outlive us.
	detach(cmd)
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return // An image without a shell relies on the next run.
	}
	w.onRemove(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func isOurs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
