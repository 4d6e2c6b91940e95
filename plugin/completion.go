package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
)

// completionTimeout is how long a person will wait after pressing Tab.
const completionTimeout = 5 * time.Second

func newCompletionCommand(c console) *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	cmd := &cobra.Command{
		Use:   "completion SHELL",
		Short: "Set up completion of commands, flags and cluster names",
		Long: `Set up completion of commands, flags and cluster names.

For "kubectl usercluster", run "completion install" once; kubectl's own
completion does the rest. Given a SHELL (bash, zsh, fish or powershell), this
prints a script that completes "kubectl-usercluster" when it is run directly.`,
		Example: `
			# Complete "kubectl usercluster"
			kubectl usercluster completion install

			# Complete "kubectl-usercluster" in this bash
			source <(kubectl usercluster completion bash)`,
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch strings.Join(args, " ") {
			case "bash":
				return cmd.Root().GenBashCompletionV2(c.Out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(c.Out)
			case "fish":
				return cmd.Root().GenFishCompletion(c.Out, true)
			case "powershell":
				return cmd.Root().GenPowerShellCompletionWithDesc(c.Out)
			default:
				return usageErrorf("completion takes one argument: %s", oneOf(append([]string{"install"}, shells...)))
			}
		},
	}
	cmd.AddCommand(newInstallCommand(c))
	return cmd
}

func newInstallCommand(c console) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Let kubectl complete this plugin",
		Long: `Let kubectl complete this plugin.

Writes kubectl_complete-usercluster, a two-line script that kubectl 1.26 and
later look for on PATH. kubectl's own completion must be set up too.`,
		Example: `
			# Put the script in a directory of your choice
			kubectl usercluster completion install --dir ~/.local/bin`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if dir == "" {
				plugin, err := exec.LookPath(binaryName)
				if err != nil {
					return fmt.Errorf("%s is not on PATH, where kubectl looks for it: %w", binaryName, err)
				}
				dir = filepath.Dir(plugin)
			}
			path, err := installShim(dir)
			if err != nil {
				return fmt.Errorf("%w; choose another directory on PATH with --dir", err)
			}
			c.notef("Installed %s.", path)
			if _, err := exec.LookPath(filepath.Base(path)); err != nil {
				c.notef("Warning: kubectl will not find it until %s is on PATH", dir)
			}
			return nil
		},
	}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringVar(&dir, "dir", "", "Write the script to `DIR`; beside the plugin if not given")
	})
	_ = cmd.MarkFlagDirname("dir")
	return cmd
}

// installShim never replaces a file that is not ours.
func installShim(dir string) (string, error) {
	path, script := filepath.Join(dir, "kubectl_complete-usercluster"), "#!/bin/sh\nexec "+binaryName+" __complete \"$@\"\n"
	if runtime.GOOS == "windows" {
		path, script = path+".cmd", "@echo off\r\n"+binaryName+" __complete %*\r\n"
	}
	existing, err := os.ReadFile(path)
	if err == nil && string(existing) != script {
		return "", fmt.Errorf("%s exists and holds something else", path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(script), 0o755)
}

// completeClusters offers the clusters that are not on the line yet.
func (f *fleetFlags) completeClusters(cmd *cobra.Command, names []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	discovery := fleetFlags{connection: f.connection, console: f.console, options: f.options, contexts: f.contexts, allContexts: f.allContexts}
	discovery.console.ErrOut = io.Discard
	s, err := discovery.open(ctx, nil)
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer s.Close()

	var completions []cobra.Completion
	offer := func(name, description string) {
		// Some shells evaluate a completion, and whoever owns a cluster picks its name.
		if strings.HasPrefix(name, prefix) && name != "" && !strings.ContainsFunc(name, needsQuoting) {
			completions = append(completions, cobra.CompletionWithDesc(name, printers.Escape(description)))
		}
	}
	for _, c := range s.Clusters() {
		switch {
		case slices.Contains(names, c.Name) || slices.Contains(names, c.DisplayName):
		case strings.HasPrefix(c.Name, prefix):
			offer(c.Name, strings.TrimSpace(string(c.System)+" "+c.DisplayName))
		default:
			offer(c.DisplayName, string(c.System)+" "+c.Name)
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

func needsQuoting(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@", r)
}

func (k *connection) completeContexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	kubeconfig, err := k.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(kubeconfig.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
