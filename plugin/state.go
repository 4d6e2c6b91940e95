package plugin

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// stateDir returns one of the directories that outlast a run. It is empty if the user has no home.
func stateDir(name string) string {
	var base string
	var err error
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case filepath.IsAbs(xdg):
		base = xdg
	case runtime.GOOS == "windows":
		// This is %LocalAppData%, which does not roam to other machines.
		base, err = os.UserCacheDir()
	case runtime.GOOS == "darwin":
		base, err = os.UserConfigDir()
	default:
		base, err = os.UserHomeDir()
		base = filepath.Join(base, ".local", "state")
	}
	if err != nil {
		return ""
	}
	return filepath.Join(base, binaryName, name)
}

// journalFlags say where repairs are recorded.
type journalFlags struct {
	dir         string
	keepSecrets bool
}

// newJournalFlags declares the flags of a command that writes to clusters.
func newJournalFlags(cmd *cobra.Command) *journalFlags {
	j := &journalFlags{}
	addFlags(cmd, sectionJournal, func(flags *pflag.FlagSet) {
		flags.StringVar(&j.dir, "journal", "", "Keep the journal in `DIR` in place of $XDG_STATE_HOME/"+binaryName+"/journal; off keeps none")
		flags.BoolVar(&j.keepSecrets, "journal-secrets", false, "Store secret values in the journal unsealed, so that undo can also put back deleted Secrets")
	})
	_ = cmd.MarkFlagDirname("journal")
	return j
}

// isOff also takes other words for off, so that none of them becomes a directory.
func (j *journalFlags) isOff() bool { return slices.Contains([]string{"off", "none", "false"}, j.dir) }

// open returns nil if the journal is off.
func (j *journalFlags) open(cmd *cobra.Command) (*reconcilers.Journal, error) {
	switch {
	case j.dir == "" && cmd.Flags().Changed("journal"):
		return nil, usageErrorf("--journal is empty: want a directory, or off")
	case j.isOff() && j.keepSecrets:
		return nil, usageErrorf("--journal-secrets cannot be used with --journal=%s", j.dir)
	case j.isOff():
		return nil, nil
	case j.dir == "":
		return reconcilers.NewJournal(stateDir("journal"), j.keepSecrets), nil
	default:
		// A journal that has been moved is likely to be copied, with all that is beside it.
		return reconcilers.NewJournal(j.dir, j.keepSecrets).WithKeyFile(stateDir("journal.key")), nil
	}
}

// openToRead is open for a command that has nothing to do without the journal.
func (j *journalFlags) openToRead(cmd *cobra.Command) (*reconcilers.Journal, error) {
	if j.isOff() {
		return nil, usageErrorf("%s reads the journal, so it cannot be used with --journal=%s", cmd.Name(), j.dir)
	}
	return j.open(cmd)
}
