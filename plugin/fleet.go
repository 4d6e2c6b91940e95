package plugin

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/plugin/internal/printers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// configVariable names a config file where --config does not.
const configVariable = "USERCLUSTER_CONFIG"

// fleetFlags say which clusters and objects a command works on.
type fleetFlags struct {
	connection *connection
	console    console

	options     reconcilers.Options
	manifests   reconcilers.Manifests
	contexts    []string
	allContexts bool
	// allNamespaces says what is the default anyway.
	allNamespaces bool
	// namespaceIsDefault lets manifests name other namespaces than that of --namespace.
	namespaceIsDefault bool
}

// newFleetFlags declares the flags that find clusters.
func newFleetFlags(cmd *cobra.Command, kube *connection, c console) *fleetFlags {
	f := &fleetFlags{connection: kube, console: c}
	o := &f.options
	addFlags(cmd, sectionClusters, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&f.contexts, "contexts", nil, "Start from these kubeconfig `CONTEXTS` in place of the current one; each may be a glob, such as 'prod-*'")
		flags.BoolVar(&f.allContexts, "all-contexts", false, "Start from every kubeconfig context")
		flags.StringVarP(&o.Selector, "selector", "l", "", "Take the clusters whose labels match `SELECTOR`; it also sees usercluster.dev/system, /seed and /version")
		flags.BoolVar(&o.All, "all", false, "Take every cluster found, which is the default without -f, -k or --from")
	})
	addFlags(cmd, sectionSystems, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&o.Systems, "systems", nil, "Look for the clusters of these `SYSTEMS`: "+strings.Join(reconcilers.Systems(), ", ")+"; by default "+strings.Join(reconcilers.DefaultSystems(), ", "))
		flags.StringVar(&o.KKP.Namespace, "kkp-namespace", "", "`NAMESPACE` that KKP is installed in; searched for if not given")
		flags.StringVar(&o.ArgoCD.Namespace, "argocd-namespace", "", "`NAMESPACE` in which Argo CD keeps its cluster Secrets; "+reconcilers.DefaultArgoCDNamespace+" if not given")
		flags.StringVar(&o.KKP.WorkerName, "worker-name", "", "Take the clusters of the KKP development controller `NAME`")
	})
	f.addLimitFlags(cmd)
	cmd.PreRunE = f.validate
	cmd.ValidArgsFunction = f.completeClusters
	completeFlag(cmd, "contexts", kube.completeContexts)
	completeFlag(cmd, "systems", completeList(reconcilers.Systems()))
	return f
}

func (f *fleetFlags) addLimitFlags(cmd *cobra.Command) {
	o := &f.options
	addFlags(cmd, sectionLimits, func(flags *pflag.FlagSet) {
		flags.DurationVar(&o.Timeout, "timeout", reconcilers.DefaultTimeout, "Give up on a cluster after `DURATION`")
		flags.DurationVar(&o.ConnectTimeout, "connect-timeout", reconcilers.DefaultConnectTimeout, "Wait `DURATION` for a server's first answer")
		flags.IntVar(&o.Concurrency, "concurrency", reconcilers.DefaultConcurrency, "Work on `N` clusters at once")
		flags.IntVar(&o.ServerConcurrency, "server-concurrency", reconcilers.DefaultServerConcurrency, "Send one server at most `N` requests at once")
	})
}

// addObjectFlags declares the flags that say what is wanted.
func (f *fleetFlags) addObjectFlags(cmd *cobra.Command) {
	o, m := &f.options, &f.manifests
	addFlags(cmd, sectionClusters, func(flags *pflag.FlagSet) {
		flags.BoolVar(&o.IncludePaused, "include-paused", false, "Do not skip paused clusters, nor hold writes to what a paused deployer leaves alone")
	})
	addFlags(cmd, sectionObjects, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&o.From, "from", nil, "Take what is desired from the cluster's own records, each as `SOURCE[/NAME]`: "+strings.Join(reconcilers.Sources(), ", "))
		flags.StringSliceVarP(&m.Files, "filename", "f", nil, "Take what is desired from the manifests in `PATH` (a file, a directory, or - for standard input); may be repeated")
		flags.BoolVarP(&m.Recursive, "recursive", "R", false, "Read the directories of -f recursively")
		flags.StringArrayVarP(&m.Kustomizations, "kustomize", "k", nil, "Use the manifests that the kustomization in `DIR` builds; may be repeated")
		flags.StringSliceVar(&o.Objects, "object", nil, "Take only objects that match `KIND[/NAME]`; may be repeated")
		flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Look for records in all namespaces, which is the default without --namespace")
		flags.StringVar(&o.Config, "config", "", "Read sources and ignore rules from `FILE`; the default is $"+configVariable)
		flags.StringVar(&m.DefaultNamespace, "default-namespace", "", "Put the manifests that name no namespace into `NAMESPACE`, and let the others name theirs")
		flags.StringVar(&m.ApplySet, "applyset", "", "Track the manifests as the ApplySet `NAME`, so that --prune can find those you dropped")
		flags.BoolVar(&o.ShowSecrets, "show-secrets", false, "Show secret values in place of ***")
	})
	addFlags(cmd, sectionSystems, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&o.Only, "only", nil, "Run only these `RECONCILERS`: "+strings.Join(reconcilers.Names(), ", "))
		flags.BoolVar(&o.IgnoreVersion, "ignore-version", false, "Repair even under a version of KKP that this release does not know")
		flags.StringVar(&o.KKP.CRDDir, "kkp-crds", "", "Repair KKP's generated CRDs from the files in `DIR`; without it they are only checked")
		flags.BoolVar(&o.KKP.Legacy, "kkp-legacy", false, "Add the objects of KKP's 2020 design, one of which grants cluster-admin")
		flags.StringVar(&o.KKP.OpenShiftConsoleCallback, "openshift-console-callback", "", "Redirect `URI` of an OpenShift cluster's console; derived from the installation if not given")
		flags.StringVar(&o.KKP.OpenShiftCredentialsFile, "openshift-credentials", "", "`FILE` that holds the Secret with an OpenShift cluster's cloud credentials")
		flags.StringVar(&o.Flux.Artifacts, "flux-artifacts", "", "Get Flux's artifacts from `URL` in place of a port-forward to its source-controller")
		o.Hive.ExpiryWarning = 30 * 24 * time.Hour
		flags.Var((*longDuration)(&o.Hive.ExpiryWarning), "expiry-warning", "Warn of a Hive certificate that expires within `DURATION`, such as 30d or 12h")
	})
	completeFlagWith(cmd, "only", reconcilers.Names()...)
	completeFlag(cmd, "from", f.connection.completeFrom)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json")
	_ = cmd.MarkFlagDirname("kustomize")
	_ = cmd.MarkFlagDirname("kkp-crds")
}

// addDriftFlags declares the flags of the commands that compare.
func (f *fleetFlags) addDriftFlags(cmd *cobra.Command) {
	f.addObjectFlags(cmd)
	o := &f.options
	addFlags(cmd, sectionDrift, func(flags *pflag.FlagSet) {
		flags.BoolVar(&o.HandMade, "hand-made", false, "Also name each object that a person made and no source accounts for, and count all objects by deployer")
		flags.BoolVar(&o.Strict, "strict", false, "Count what any client added to a manifest's body, not only what people added")
		flags.StringArrayVar(&o.Ignore, "ignore", nil, "Leave the field `KIND[/NAME]:PATH` to somebody else; may be repeated")
		flags.StringSliceVar(&o.InteractiveManagers, "interactive-manager", nil, "Take field managers that start with `PREFIX` for people, like kubectl-edit and k9s; may be repeated")
		flags.StringSliceVar(&o.Allow, "allow", nil, "Let a repair write in spite of these `HOLDS`: other-deployer, controller-write, irreversible")
		flags.BoolVar(&o.Prune, "prune", false, "Let a repair delete objects that are no longer wanted")
		flags.BoolVar(&o.Recreate, "recreate", false, "Let a repair delete an object and create it again when an immutable field has drifted")
	})
	completeFlagWith(cmd, "allow", string(report.ReasonOtherDeployer), string(report.ReasonControllerWrite), string(report.ReasonIrreversible))
}

func (f *fleetFlags) usesManifests() bool {
	return len(f.manifests.Files) > 0 || len(f.manifests.Kustomizations) > 0
}

func (f *fleetFlags) validate(cmd *cobra.Command, names []string) error {
	o := f.options
	if slices.Contains(names, "") {
		return usageErrorf("a cluster's name is empty")
	}
	if o.All && len(names) > 0 {
		return usageErrorf("--all cannot be used with the names of clusters")
	}
	if f.allNamespaces && *f.connection.Namespace != "" {
		return usageErrorf("--all-namespaces cannot be used with --namespace")
	}
	if f.allContexts && len(f.contexts) > 0 {
		return usageErrorf("--contexts cannot be used with --all-contexts")
	}
	if o.Timeout <= 0 || o.ConnectTimeout <= 0 || o.Concurrency <= 0 || o.ServerConcurrency <= 0 {
		return usageErrorf("--timeout, --connect-timeout, --concurrency and --server-concurrency must be above zero")
	}
	// An unset shell variable must not widen what a command acts on, or turn a check off.
	for _, name := range []string{
		"selector", "contexts", "only", "object", "filename", "kustomize", "applyset", "from", "config", "default-namespace",
		"context", "systems", "argocd-namespace", "flux-artifacts", "kkp-namespace", "worker-name", "ignore", "interactive-manager", "fail-on",
	} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[], ") == "" {
			return usageErrorf("--%s is empty", name)
		}
	}
	if flag := cmd.Flags().Lookup("config"); flag != nil && !flag.Changed {
		f.options.Config = os.Getenv(configVariable)
	}
	if name, ok := given(cmd, "applyset", "default-namespace"); ok && !f.usesManifests() && f.options.Config == "" {
		return usageErrorf("--%s needs -f or -k", name)
	}
	if f.manifests.Recursive && !f.usesManifests() {
		return usageErrorf("--recursive needs -f or -k")
	}
	if name := f.manifests.DefaultNamespace; name != "" && validation.IsDNS1123Label(name) != nil {
		return usageErrorf("--default-namespace: %q is not the name of a namespace", name)
	}
	if slices.Contains(f.manifests.Kustomizations, "") {
		return usageErrorf("--kustomize is empty")
	}
	return refuseReportOverInput(cmd, slices.Concat(f.manifests.Files, []string{f.options.Config, *f.connection.KubeConfig}))
}

// A session is an open fleet, and how it was reached.
type session struct {
	*reconcilers.Fleet
	contexts []reconcilers.Context
	warnings *serverWarnings
	options  reconcilers.Options
	// past is what the inspector's Timeline starts with.
	past []report.Event
}

// open finds the clusters that the flags and the names select.
func (f *fleetFlags) open(ctx context.Context, names []string) (*session, error) {
	wanted, err := f.withoutShortNames(f.contexts)
	if err != nil {
		return nil, err
	}
	contexts, err := f.connection.contexts(wanted, f.allContexts)
	if err != nil {
		return nil, err
	}
	options, manifests := f.options, f.manifests
	options.Names, options.Namespace = names, *f.connection.Namespace
	if f.usesManifests() || options.Config != "" {
		manifests.Stdin, manifests.Namespace = interruptible{ctx, f.console.In}, *f.connection.Namespace
		if f.namespaceIsDefault {
			manifests.DefaultNamespace, manifests.Namespace = manifests.Namespace, ""
		}
		options.Manifests = &manifests
	}
	if options.KnownContexts, err = f.connection.contextNames(); err != nil {
		return nil, err
	}

	readsStdin := slices.Contains(manifests.Files, "-")
	warnings := &serverWarnings{console: f.console}
	options.RescueDir, options.RequireRescue, options.Warn = stateDir("rescue"), true, warnings.own
	for _, c := range contexts {
		c.Config.WarningHandler = warnings
		if readsStdin && hasCredentialPlugin(c) {
			c.Config.ExecProvider.StdinUnavailable = true
			c.Config.ExecProvider.StdinUnavailableMessage = "it holds the manifests"
		}
	}
	// Progress would draw over what a person types, or a credential plugin asks.
	if !readsStdin && !slices.ContainsFunc(contexts, hasCredentialPlugin) {
		defer f.console.progress("Finding clusters").Stop()
	}
	fleet, err := reconcilers.Open(ctx, contexts, options)
	if err != nil {
		return nil, err
	}
	usesNamespace := len(fleet.Sources()) > 0 || options.HandMade || options.WholeClusters || options.Undo != nil
	if options.Namespace != "" && !usesNamespace {
		warnings.own("--namespace says where manifests go, and has no effect without -f, -k or --from")
	}
	return &session{fleet, contexts, warnings, options, nil}, nil
}

func (s *session) contextNames() []string {
	names := make([]string, len(s.contexts))
	for i, c := range s.contexts {
		names[i] = c.Name
	}
	return names
}

// unmatched is an error if --object picked nothing, so that a typo cannot pass
// for a fleet in sync. A run that failed says so itself.
func (s *session) unmatched(r *report.Report) error {
	// Objects that are audited, or made by hand, have no rows.
	hasRowless := s.options.HandMade
	if r.Coverage != nil {
		hasRowless = r.Coverage.Audited > 0
	}
	if len(s.options.Objects) == 0 || hasRowless || r.Summary.Objects+r.Summary.Errors > 0 {
		return nil
	}
	where := s.where()
	if r.Summary.Skipped > 0 {
		where += ", of which some or all was skipped"
	}
	lister := "render -o name"
	if r.Coverage != nil {
		// The user may have given no source, without which render does not run.
		lister = "diff -o wide"
	}
	return fmt.Errorf("--object %s matches nothing in %s; '%s %s' lists the objects", strings.Join(s.options.Objects, ","), where, displayName, lister)
}

// where names what the session acts on.
func (s *session) where() string { return printers.Where(s.Clusters(), s.contextNames()) }

// uses reports whether the desired state comes from files, and from the clusters' own records.
func (s *session) uses() (files, records bool) {
	sources := s.Sources()
	isRecords := func(source string) bool { return slices.Contains(reconcilers.Sources(), source) }
	return len(sources) > 0 && !isRecords(sources[0]), slices.ContainsFunc(sources, isRecords)
}
