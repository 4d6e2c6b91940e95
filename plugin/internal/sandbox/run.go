package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

// gracePeriod is how long an interrupted command has to end before it is killed.
const gracePeriod = 2 * time.Second

// Kubeconfig returns the path of a kubeconfig with a context for each cluster.
// The current one is the management cluster.
func (s *Sandbox) Kubeconfig() string { return filepath.Join(s.fleet.Dir(), "kubeconfig") }

func (s *Sandbox) bin() string { return filepath.Join(s.fleet.Dir(), "bin") }

func (s *Sandbox) writeKubeconfig(context.Context) error {
	merged := clientcmdapi.NewConfig()
	merged.CurrentContext = managementName
	for _, cluster := range append([]*envtest.Cluster{s.management}, slices.Concat(s.users...)...) {
		config, err := clientcmd.Load(cluster.Kubeconfig())
		if err != nil {
			return err
		}
		maps.Copy(merged.Clusters, config.Clusters)
		maps.Copy(merged.AuthInfos, config.AuthInfos)
		maps.Copy(merged.Contexts, config.Contexts)
	}
	return clientcmd.WriteToFile(*merged, s.Kubeconfig())
}

// linkPrograms offers this very plugin, and the kubectl that came with the servers.
func (s *Sandbox) linkPrograms(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Mkdir(s.bin(), 0o700); err != nil {
		return err
	}
	if kubectl := s.findKubectl(ctx); kubectl != "" {
		if err := s.link(kubectl, "kubectl"); err != nil {
			return err
		}
	}
	return s.link(self, "kubectl-usercluster")
}

func (s *Sandbox) isOnKind() bool {
	return cmp.Or(s.options.Backend, envtest.Backend(os.Getenv("USERCLUSTER_BACKEND"))) == envtest.BackendKind
}

// findKubectl returns "" to leave kubectl to the user's PATH.
func (s *Sandbox) findKubectl(ctx context.Context) string {
	// Under kind, asking for the binaries would download them.
	if s.isOnKind() {
		return ""
	}
	dir, err := envtest.Assets(ctx, s.options.Options)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return ""
	}
	kubectl, _ := exec.LookPath(filepath.Join(dir, "kubectl"))
	return kubectl
}

// link puts a program on the sandbox's PATH.
func (s *Sandbox) link(program, name string) error {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(s.bin(), name)
	if os.Symlink(program, path) == nil {
		return nil
	}
	// Windows allows symbolic links only to some users.
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o700)
}

// Shell returns the user's shell.
func Shell() string {
	if runtime.GOOS == "windows" {
		return cmp.Or(os.Getenv("COMSPEC"), "cmd.exe")
	}
	return cmp.Or(os.Getenv("SHELL"), "/bin/sh")
}

// Run runs a command in the sandbox, and returns its exit code as a shell
// would. When ctx ends the command is interrupted.
func (s *Sandbox) Run(ctx context.Context, command []string, streams genericiooptions.IOStreams) (int, error) {
	program := command[0]
	if ours, err := exec.LookPath(filepath.Join(s.bin(), program)); err == nil && filepath.Base(program) == program {
		program = ours
	}
	cmd := exec.CommandContext(ctx, program, command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.ErrOut
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+s.Kubeconfig(),
		"KUBECACHEDIR="+filepath.Join(s.fleet.Dir(), "cache"),
		// The user's config file is for other clusters.
		"USERCLUSTER_CONFIG=",
		// The sandbox's repairs do not belong in the user's journal, nor the user's within reach of its undo.
		"XDG_STATE_HOME="+filepath.Join(s.fleet.Dir(), "state"),
		"PATH="+strings.Join([]string{s.bin(), os.Getenv("PATH")}, string(os.PathListSeparator)))
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = gracePeriod

	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("running %s: %w", command[0], err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
