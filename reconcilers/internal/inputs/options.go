package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/journal/repairs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/flux"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/owners"
)

// The defaults of Options.
const (
	DefaultTimeout           = 2 * time.Minute
	DefaultConnectTimeout    = 10 * time.Second
	DefaultConcurrency       = 16
	DefaultServerConcurrency = 48
	DefaultArgoCDNamespace   = "argocd"
)

// A Context is a kubeconfig context to start from.
type Context struct {
	Name   string
	Config *rest.Config
	// Namespace is where manifests without one go.
	Namespace string
	// Project is the namespace of the user's Gardener project, if that is not Namespace.
	Project string
}

// Options say what to look at and what counts as drift. The zero value runs
// every built-in reconciler on every cluster found.
type Options struct {
	// Names, Selector and All select among the clusters discovered. With none
	// of them, built-in reconcilers take all, and manifests and From take the contexts.
	Names    []string
	Selector string
	All      bool

	// Systems picks, out of Systems(), where clusters are looked for. The default
	// is DefaultSystems().
	Systems []string

	// Only picks reconcilers out of Names().
	Only []string
	// Objects picks objects, each as KIND or KIND/NAME.
	Objects []string
	// Manifests, if set, runs in place of the built-in reconcilers.
	Manifests *Manifests
	// Config names a config file, with sources, ignore rules and additions to the
	// tables of managers and labels. Its sources count unless Only, From or
	// Manifests name others; a Manifests without input holds settings for them.
	Config string
	// From takes what is wanted from the clusters' own records, in place of the
	// built-in reconcilers. Each is one of Sources(), alone or as SOURCE/NAME.
	From []string
	// HandMade also warns of each object that a person made and nothing accounts
	// for, and counts all objects by deployer.
	HandMade bool
	// WholeClusters opens a fleet for Snapshot, Since or Compare, which need no source. Without
	// a selection it takes the contexts, and of a config file it takes all but the sources.
	WholeClusters bool
	// OrAll acts as From "all" with HandMade, where no source is given and the contexts manage no fleet.
	OrAll bool
	// KnownContexts names all contexts of the kubeconfig, so that a source's
	// selector can be told from a mistake while only some of them are checked.
	KnownContexts []string
	// Namespace, if set, is the only one in which records and hand-made objects are looked for.
	Namespace string

	// Strict counts as drift whatever any client added to a manifest's body.
	Strict bool
	// Ignore leaves fields to somebody else, each as KIND[/NAME]:PATH.
	Ignore []string
	// InteractiveManagers adds prefixes of field managers that are people's tools.
	InteractiveManagers []string
	IncludePaused       bool
	IgnoreVersion       bool

	// Allow lifts holds: "other-deployer", "controller-write" or "irreversible".
	Allow []string
	// Prune lets a repair delete unwanted objects.
	Prune bool
	// Recreate lets a repair replace an object whose immutable field has drifted.
	Recreate bool

	// Journal, if set, records every write.
	Journal *repairs.Journal
	// Undo, if set, is a repair to take back. It says which clusters and objects to
	// look at, in place of the options above that select any.
	Undo *repairs.Past
	// RescueDir, if set, is where an object is saved while Recreate replaces it.
	RescueDir string
	// RequireRescue makes an empty RescueDir count as one that cannot be written, and not as a choice to do without.
	RequireRescue bool
	// Warn, if set, is told at once of what cannot wait for a report, such as a journal that cannot be written.
	Warn func(message string)

	ShowSecrets bool
	// Foreign fills in the fields that others own, on every object.
	Foreign bool
	// ReadAhead lets Open begin the reads of the first Check, which should then follow at once.
	ReadAhead bool
	// Bodies fills in the live and desired YAML of drifted objects.
	Bodies bool

	// Timeout bounds one pass over one cluster.
	Timeout time.Duration
	// ConnectTimeout bounds the wait for a server's first answer.
	ConnectTimeout time.Duration
	// Concurrency bounds the clusters worked on at once.
	Concurrency int
	// ServerConcurrency bounds the requests in flight to one server.
	ServerConcurrency int

	KKP    KKPOptions
	Hive   HiveOptions
	ArgoCD ArgoCDOptions
	Flux   FluxOptions

	// Now is the clock that certificates and tokens are checked against.
	Now func() time.Time

	// roles joins InteractiveManagers and the config file's managers, for the sources to use.
	roles owners.Roles
	// sensitive holds the config file's patterns of sensitive labels.
	sensitive []string
}

// Manifests are objects to keep in shape on every cluster.
type Manifests struct {
	// Files are files, directories, or "-" for Stdin.
	Files     []string
	Recursive bool
	// Kustomizations are directories to build.
	Kustomizations []string
	Stdin          io.Reader
	// Namespace, if set, is where objects without one go; one that names
	// another is then an error, as under kubectl's --namespace.
	Namespace string
	// ApplySet names the set that the objects form, which Prune needs.
	ApplySet string
	// DefaultNamespace, if set, is where objects without a namespace go in place
	// of the context's. Unlike Namespace, it lets others name theirs.
	DefaultNamespace string
}

// KKPOptions are the settings of the KKP reconcilers.
type KKPOptions struct {
	// Namespace is where KKP is installed. It is searched for if empty.
	Namespace string
	// WorkerName selects the clusters of a development controller.
	WorkerName string
	// CRDDir holds KKP's CRD files, to repair the CRDs that we only check.
	CRDDir string
	// Legacy adds the objects of KKP's 2020 design. One grants cluster-admin.
	Legacy bool
	// OpenShiftConsoleCallback is the console's redirect URI. It is derived
	// from the installation if empty.
	OpenShiftConsoleCallback string
	// OpenShiftCredentialsFile holds the Secret with an OpenShift cluster's
	// cloud credentials.
	OpenShiftCredentialsFile string
}

// HiveOptions are the settings of the Hive reconciler.
type HiveOptions struct {
	// ExpiryWarning is how long before its end a certificate is warned of.
	// The default is 30 days.
	ExpiryWarning time.Duration
}

// FluxOptions are the settings of the source "flux".
type FluxOptions struct {
	// Artifacts, if set, is a URL that replaces the scheme and host of the artifacts'
	// addresses. Otherwise they are read by port-forward to the source-controller.
	Artifacts string
}

// ArgoCDOptions say where Argo CD's clusters are found.
type ArgoCDOptions struct {
	// Namespace is where Argo CD keeps its cluster Secrets.
	Namespace string
}

// complete fills in the defaults, and refuses options that make no sense.
func (o *Options) complete() error {
	switch {
	case o.Timeout < 0 || o.ConnectTimeout < 0:
		return errors.New("a timeout cannot be negative")
	case o.Concurrency < 0 || o.ServerConcurrency < 0:
		return errors.New("a concurrency cannot be negative")
	case o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return fmt.Errorf("--namespace: %q is not the name of one namespace", o.Namespace)
	case o.givesManifests() && len(o.Only) > 0:
		return errors.New("manifests run in place of the built-in reconcilers, so --only has nothing to pick from")
	case len(o.From) > 0 && len(o.Only) > 0:
		return errors.New("--from runs in place of the built-in reconcilers, so --only has nothing to pick from")
	case o.Manifests != nil && o.Manifests.Namespace != "" && o.Manifests.DefaultNamespace != "":
		return errors.New("--default-namespace cannot be used with --namespace, which is a default already")
	}
	if _, err := flux.ParseMirror(o.Flux.Artifacts); err != nil {
		return err
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, DefaultConnectTimeout)
	o.Concurrency = cmp.Or(o.Concurrency, DefaultConcurrency)
	o.ServerConcurrency = cmp.Or(o.ServerConcurrency, DefaultServerConcurrency)
	if o.Undo != nil {
		// The clusters of a past repair are found as they were then.
		search := repairs.Undoable(o.Undo).Search
		o.KKP.Namespace = cmp.Or(o.KKP.Namespace, search.KKPNamespace)
		o.KKP.WorkerName = cmp.Or(o.KKP.WorkerName, search.KKPWorkerName)
		o.ArgoCD.Namespace = cmp.Or(o.ArgoCD.Namespace, search.ArgoCDNamespace)
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return nil
}

func (o *Options) selectsClusters() bool { return len(o.Names) > 0 || o.Selector != "" || o.All }
