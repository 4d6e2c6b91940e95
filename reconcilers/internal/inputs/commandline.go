package inputs

import (
	"slices"
	"strings"
)

// CommandLine spells the options that say which objects a watch looks after, so that replicas can tell whether they agree.
func (in *Inputs) CommandLine(repair bool, contexts []string) string {
	o := in.Options
	words := []string{"diff"}
	if repair {
		words[0] = "reconcile"
	}
	words = append(words, slices.Sorted(slices.Values(o.Names))...)
	flag := func(name string, values ...string) {
		if list := strings.Join(slices.Sorted(slices.Values(values)), ","); list != "" {
			words = append(words, name+"="+list)
		}
	}
	flag("--contexts", contexts...)
	flag("--selector", o.Selector)
	flag("--systems", o.Systems...)
	flag("--argocd-namespace", o.ArgoCD.Namespace)
	flag("--config", o.Config)
	flag("--only", o.Only...)
	flag("--from", o.From...)
	if o.HandMade {
		words = append(words, "--hand-made")
	}
	if o.Manifests == nil {
		flag("--namespace", o.Namespace)
	}
	flag("--object", o.Objects...)
	flag("--kkp-namespace", o.KKP.Namespace)
	flag("--worker-name", o.KKP.WorkerName)
	if m := o.Manifests; m != nil {
		flag("--filename", m.Files...)
		flag("--kustomize", m.Kustomizations...)
		flag("--default-namespace", m.DefaultNamespace)
		flag("--namespace", m.Namespace)
		flag("--applyset", m.ApplySet)
	}
	return strings.Join(words, " ")
}
