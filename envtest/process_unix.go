//go:build unix

package envtest

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from reaching cmd.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func listProcesses(ctx context.Context) ([]process, error) {
	if runtime.GOOS == "linux" { // where ps is often not installed
		return readProc()
	}
	return runPS(ctx)
}

func readProc() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var processes []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if command, err := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); err == nil {
			program, args, _ := strings.Cut(string(command), "\x00")
			processes = append(processes, process{pid, program, strings.ReplaceAll(args, "\x00", " ")})
		}
	}
	return processes, nil
}

func runPS(ctx context.Context) ([]process, error) {
	table, err := exec.CommandContext(ctx, "ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	if err != nil {
		return nil, err
	}
	var processes []process
	for line := range strings.Lines(string(table)) {
		id, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		// A path may hold spaces, so the program ends at its first flag.
		program, args, hasFlags := strings.Cut(strings.TrimSpace(command), " -")
		if pid, err := strconv.Atoi(id); err == nil && hasFlags {
			processes = append(processes, process{pid, program, "-" + args})
		}
	}
	return processes, nil
}
