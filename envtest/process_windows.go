package envtest

import (
	"context"
	"os/exec"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// detach keeps the console's Ctrl-C from reaching cmd.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

func listProcesses(context.Context) ([]process, error) {
	pids := make([]uint32, 1<<16)
	var size uint32
	if err := windows.EnumProcesses(pids, &size); err != nil {
		return nil, err
	}
	var processes []process
	for _, pid := range pids[:size/4] {
		if args, err := commandLine(pid); err == nil && len(args) > 0 {
			processes = append(processes, process{int(pid), args[0], strings.Join(args[1:], " ")})
		}
	}
	return processes, nil
}

func commandLine(pid uint32) ([]string, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(handle)
	// The system writes a string header, and after it the text it points to.
	info := new(struct {
		header windows.NTUnicodeString
		text   [1 << 15]uint16
	})
	err = windows.NtQueryInformationProcess(handle, windows.ProcessCommandLineInformation, unsafe.Pointer(info), uint32(unsafe.Sizeof(*info)), nil)
	if err != nil {
		return nil, err
	}
	return windows.DecomposeCommandLine(info.header.String())
}
