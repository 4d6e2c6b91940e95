package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/kubectl/pkg/kuberc"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/glob"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// A connection turns kubectl's connection flags into contexts.
type connection struct {
	*genericclioptions.ConfigFlags
	flags   *pflag.FlagSet
	console console
}

func newConnection(flags *pflag.FlagSet, c console) *connection {
	k := &connection{genericclioptions.NewConfigFlags(true), flags, c}
	k.AddFlags(flags)
	flags.VarP(new(verbosity), "v", "v", "Log level. 6 logs every request; no level logs a body or a credential")
	return k
}

// contexts returns the named contexts, or all, or else the current one.
func (k *connection) contexts(names []string, all bool) (contexts []reconcilers.Context, err error) {
	kubeconfig, err := k.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	if all {
		names = slices.Collect(maps.Keys(kubeconfig.Contexts))
	} else if names, err = expandGlobs(kubeconfig, names); err != nil {
		return nil, err
	}
	switch {
	case len(names) > 0:
		contexts, err = k.named(kubeconfig, slices.Compact(slices.Sorted(slices.Values(names))))
	case all:
		err = errors.New("the kubeconfig has no contexts")
	default:
		contexts = make([]reconcilers.Context, 1)
		contexts[0], err = k.current(kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	for _, c := range contexts {
		c.Config.UserAgent = binaryName + "/" + currentVersion()
	}
	return contexts, k.restrictCredentialPlugins(contexts)
}

// expandGlobs puts the contexts that a glob matches in its place. A context's own name is never a glob.
func expandGlobs(kubeconfig clientcmdapi.Config, patterns []string) (names []string, _ error) {
	for _, pattern := range patterns {
		if kubeconfig.Contexts[pattern] != nil || !glob.Is(pattern) {
			names = append(names, pattern)
			continue
		}
		if err := glob.Check(pattern); err != nil {
			return nil, usageErrorf("--contexts: %w", err)
		}
		matches := slices.DeleteFunc(slices.Collect(maps.Keys(kubeconfig.Contexts)), func(name string) bool { return !glob.Match(pattern, name) })
		if len(matches) == 0 {
			return nil, fmt.Errorf("no context of the kubeconfig matches %q", pattern)
		}
		names = append(names, matches...)
	}
	return names, nil
}

func (k *connection) current(kubeconfig clientcmdapi.Config) (current reconcilers.Context, err error) {
	current.Name = cmp.Or(*k.Context, kubeconfig.CurrentContext)
	// With nothing to go on, client-go would try localhost:8080.
	if current.Name == "" && *k.APIServer == "" && *k.ClusterName == "" {
		current.Name = "in-cluster"
		current.Config, err = k.inCluster()
	} else {
		current.Config, err = k.ToRESTConfig()
	}
	if err != nil {
		return current, err
	}
	// The output names where it acts, and these flags lead away from the context's cluster.
	if *k.APIServer != "" || *k.ClusterName != "" {
		current.Name = cmp.Or(*k.ClusterName, current.Config.Host)
		if server, _, err := rest.DefaultServerUrlFor(current.Config); err == nil && *k.APIServer != "" {
			current.Name = server.Host
		}
	}
	if context := kubeconfig.Contexts[cmp.Or(*k.Context, kubeconfig.CurrentContext)]; context != nil {
		current.Project = context.Namespace
	}
	current.Namespace, _, err = k.ToRawKubeConfigLoader().Namespace()
	return current, err
}

func (k *connection) inCluster() (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, errors.New("no kubeconfig with a current context was found. Set KUBECONFIG, give --kubeconfig or --context, " +
			"or try '" + displayName + " sandbox', which needs no cluster")
	} else if err != nil {
		return nil, fmt.Errorf("reading the pod's credentials: %w", err)
	}
	if *k.BearerToken != "" {
		config.BearerToken, config.BearerTokenFile = *k.BearerToken, ""
	}
	config.Impersonate = rest.ImpersonationConfig{UserName: *k.Impersonate, UID: *k.ImpersonateUID, Groups: *k.ImpersonateGroup, Extra: k.userExtra()}
	config.DisableCompression = *k.DisableCompression
	config.Timeout, err = clientcmd.ParseTimeout(*k.Timeout)
	return config, err
}

func (k *connection) named(kubeconfig clientcmdapi.Config, names []string) ([]reconcilers.Context, error) {
	// These describe one server. A token in particular must not go to all.
	for _, flag := range []string{"context", "cluster", "user", "server", "token", "client-certificate", "client-key", "certificate-authority", "tls-server-name"} {
		if k.flags.Lookup(flag).Value.String() != "" {
			return nil, usageErrorf("--%s cannot be used with --contexts or --all-contexts", flag)
		}
	}
	overrides := &clientcmd.ConfigOverrides{
		AuthInfo: clientcmdapi.AuthInfo{
			Impersonate: *k.Impersonate, ImpersonateUID: *k.ImpersonateUID, ImpersonateGroups: *k.ImpersonateGroup, ImpersonateUserExtra: k.userExtra(),
		},
		ClusterInfo: clientcmdapi.Cluster{InsecureSkipTLSVerify: *k.Insecure, DisableCompression: *k.DisableCompression, ProxyURL: *k.ProxyURL},
		Context:     clientcmdapi.Context{Namespace: *k.Namespace},
		Timeout:     *k.Timeout,
	}
	contexts := make([]reconcilers.Context, len(names))
	for i, name := range names {
		if kubeconfig.Contexts[name] == nil {
			return nil, fmt.Errorf("the kubeconfig has no context %q", name)
		}
		loader := clientcmd.NewNonInteractiveClientConfig(kubeconfig, name, overrides, k.ToRawKubeConfigLoader().ConfigAccess())
		config, err := loader.ClientConfig()
		if err != nil {
			config = &rest.Config{Host: "context.invalid", Transport: brokenContext{err}}
		}
		project := kubeconfig.Contexts[name].Namespace
		contexts[i] = reconcilers.Context{Name: name, Config: config, Namespace: cmp.Or(*k.Namespace, project, "default"), Project: project}
	}
	return contexts, nil
}

// A brokenContext fails every request, so that it is reported like any cluster
// that cannot be reached, and does not hide the others.
type brokenContext struct{ err error }

func (c brokenContext) RoundTrip(*http.Request) (*http.Response, error) { return nil, c.err }

func (k *connection) userExtra() map[string][]string {
	if len(*k.ImpersonateUserExtra) == 0 {
		return nil
	}
	extra := map[string][]string{}
	for _, pair := range *k.ImpersonateUserExtra {
		if key, value, ok := strings.Cut(pair, "="); ok {
			extra[key] = append(extra[key], value)
		}
	}
	return extra
}

// restrictCredentialPlugins applies kuberc's allowlist, which kubectl does not
// do on a plugin's behalf.
func (k *connection) restrictCredentialPlugins(contexts []reconcilers.Context) error {
	if !slices.ContainsFunc(contexts, hasCredentialPlugin) {
		return nil
	}
	preferences, err := kuberc.DefaultGetPreferences("", k.console.ErrOut)
	if preferences == nil {
		return err
	}
	policy := clientcmdapi.PluginPolicy{PolicyType: clientcmdapi.PolicyType(preferences.CredentialPluginPolicy)}
	for _, entry := range preferences.CredentialPluginAllowlist {
		policy.Allowlist = append(policy.Allowlist, clientcmdapi.AllowlistEntry(entry))
	}
	for _, c := range contexts {
		if hasCredentialPlugin(c) {
			c.Config.ExecProvider.PluginPolicy = policy
		}
	}
	return nil
}

func hasCredentialPlugin(c reconcilers.Context) bool { return c.Config.ExecProvider != nil }

// contextNames lists all contexts of the kubeconfig.
func (k *connection) contextNames() ([]string, error) {
	kubeconfig, err := k.ToRawKubeConfigLoader().RawConfig()
	return slices.Collect(maps.Keys(kubeconfig.Contexts)), err
}
