//go:build unix

// Meter runs a command, and writes its exit code, wall time, CPU time and peak
// memory to file descriptor 3.
//
// It is a program of its own because a child's peak memory starts from that of
// its parent, and the benchmarks' own is large.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	command := exec.Command(os.Args[1], os.Args[2:]...) //nolint:noctx // It ends with its process group.
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	err := command.Run()
	wall, state := time.Since(start), command.ProcessState
	if state == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Fprintf(os.NewFile(3, "result"), "%d %d %d %d\n", state.ExitCode(), wall, state.UserTime()+state.SystemTime(), peak)
}
