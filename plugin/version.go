package plugin

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
)

// version is stamped into releases with the linker's -X.
var version string

var currentVersion = sync.OnceValue(func() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
})

func newVersionCommand(c console) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the plugin's version",
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			info := struct {
				Version   string `json:"version"`
				GoVersion string `json:"goVersion"`
				Platform  string `json:"platform"`
			}{currentVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			switch format {
			case formatDefault:
				_, err := fmt.Fprintf(c.Out, "%s %s (%s, %s)\n", binaryName, info.Version, info.GoVersion, info.Platform)
				return err
			case formatJSON:
				return printers.JSON(c.Out, info)
			case formatYAML:
				return printers.YAML(c.Out, info)
			default:
				return checkChoice("output", []string{formatJSON, formatYAML}, format)
			}
		},
	}
	addFlags(cmd, sectionOptions, func(flags *pflag.FlagSet) {
		flags.StringVarP(&format, "output", "o", formatDefault, "Output `FORMAT`: json or yaml")
	})
	completeFlagWith(cmd, "output", formatJSON, formatYAML)
	return cmd
}
