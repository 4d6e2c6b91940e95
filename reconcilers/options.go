package reconcilers

import (
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/inputs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
)

// The defaults of Options.
const (
	DefaultTimeout           = inputs.DefaultTimeout
	DefaultConnectTimeout    = inputs.DefaultConnectTimeout
	DefaultConcurrency       = inputs.DefaultConcurrency
	DefaultServerConcurrency = inputs.DefaultServerConcurrency
	DefaultArgoCDNamespace   = inputs.DefaultArgoCDNamespace
)

type (
	// A Context is a kubeconfig context to start from.
	Context = inputs.Context
	// Options say what to look at and what counts as drift. The zero value runs
	// every built-in reconciler on every cluster found.
	Options = inputs.Options
	// Manifests are objects to keep in shape on every cluster.
	Manifests = inputs.Manifests
	// KKPOptions are the settings of the KKP reconcilers.
	KKPOptions = inputs.KKPOptions
	// HiveOptions are the settings of the Hive reconciler.
	HiveOptions = inputs.HiveOptions
	// ArgoCDOptions say where Argo CD's clusters are found.
	ArgoCDOptions = inputs.ArgoCDOptions
	// FluxOptions are the settings of the source "flux".
	FluxOptions = inputs.FluxOptions

	// A Journal is a directory that holds a record of each repair.
	Journal = repairs.Journal
	// A Query narrows the journal to some writes. The zero value takes all.
	Query = repairs.Query
	// A PastRepair is the part of one record that a query takes.
	PastRepair = repairs.Past
)

// Names lists the built-in reconcilers, in the order in which they run.
func Names() []string { return inputs.Names() }

// Sources lists what Options.From takes.
func Sources() []string { return inputs.Sources() }

// Systems lists what Options.Systems takes.
func Systems() []string { return inputs.Systems() }

// DefaultSystems lists the systems that are looked for unless others are picked.
func DefaultSystems() []string { return inputs.DefaultSystems() }

// NewJournal touches nothing until there is a write to record. With keepSecrets
// the journal also stores the values that a report masks, so that an undo can restore them.
func NewJournal(dir string, keepSecrets bool) *Journal { return repairs.NewJournal(dir, keepSecrets) }
