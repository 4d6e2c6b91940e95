package crit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const caMissing = "CAMissing"

func (p *pass) warn(n *node, id string, level report.Level, format string, args ...any) {
	p.warnings = append(p.warnings, report.Warning{ID: id, Level: level, Message: n.ref().String() + ": " + fmt.Sprintf(format, args...)})
}

func (p *pass) warnOfLostCAs(n *node) {
	if missing := p.pki.missing(n.owner.controlPlane); len(missing) > 0 && !p.pki.fresh {
		p.warn(n, caMissing, report.LevelError, "%s", lostCAs(missing))
	}
}

// warnOfSettings examines the document that a node boots with.
func (p *pass) warnOfSettings(n *node, doc document) {
	var lists, differences []string
	for _, s := range p.cluster.settings(n.owner.controlPlane) {
		if s.fallback == "" {
			continue
		}
		value := cmp.Or(doc.text(s.path), s.fallback)
		if strings.Contains(value, ",") {
			lists = append(lists, s.path+" is "+value)
		}
		if s.stated != "" && value != s.stated {
			differences = append(differences, fmt.Sprintf("%s is %s where the Cluster says %s", s.path, value, s.stated))
		}
	}
	if len(lists) > 0 {
		p.warn(n, "MultipleCIDRBlocks", report.LevelWarning,
			"%s; Crit fails on a list in serviceSubnet, so set one block in spec.config", strings.Join(lists, " and "))
	}
	if len(differences) > 0 {
		p.warn(n, "NetworkDiffersFromCluster", report.LevelWarning, "%s", strings.Join(differences, "; "))
	}
	if trap := findJinjaTrap(n.Spec); trap != "" {
		p.warn(n, "JinjaSyntax", report.LevelWarning,
			"cloud-init will take %q in a file or command for Jinja; put it between {%% raw %%} and {%% endraw %%}", trap)
	}
}

func (k *pki) warnings(now time.Time) []report.Warning {
	var warnings []report.Warning
	ownedBy := map[string][]string{}
	for _, p := range k.purposes {
		secret := k.stored[p.suffix]
		if secret == nil {
			continue
		}
		pair := certcheck.Pair{Name: k.ref(p).String(), Data: secret.SecretData(), KeyOptional: true}
		if p.bareKey {
			warnings = append(warnings, pair.PublicKey()...)
		} else {
			_, found := pair.Certificates(now, certcheck.DefaultNotice)
			warnings = append(warnings, found...)
		}
		if owners := secret.GetOwnerReferences(); len(owners) == 1 && keyOf(owners[0]).kind == groupKind(configKind) {
			ownedBy[owners[0].Name] = append(ownedBy[owners[0].Name], secret.GetName())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ownedBy)) {
		warnings = append(warnings, report.Warning{ID: "CAOwnedByMachineConfig", Level: report.LevelWarning, Message: fmt.Sprintf(
			"%s: it alone owns the Secrets %s, which will be deleted with its Machine; add the Cluster as an owner before that",
			configKind.On(plan.Management, k.cluster.Namespace, name), strings.Join(ownedBy[name], ", "))})
	}
	return warnings
}
