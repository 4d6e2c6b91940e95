package hive

import (
	"crypto/md5" //nolint:gosec // Hive's change marker, which guards nothing.
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"unicode"

	api "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A delivery is what a ClusterDeployment asks to have in its target.
type delivery struct {
	cd *api.ClusterDeployment
	// entries has the default certificate first, then the others in spec order.
	entries []entry
	// sources are the Secrets that exist, each once, sorted by name.
	sources []*plan.Live
}

// An entry is one of the API server's named certificates.
type entry struct {
	// domain is empty for the default certificate until the kubeconfig is read.
	domain string
	source string
}

// newDelivery resolves bundle names to the names of Secrets.
func newDelivery(cd *api.ClusterDeployment) (*delivery, error) {
	d := &delivery{cd: cd}
	add := func(name, domain string) error {
		i := slices.IndexFunc(cd.Spec.Bundles, func(b api.Bundle) bool { return b.Name == name })
		if i < 0 {
			return fmt.Errorf("servingCertificates names the bundle %q, which spec.certificateBundles lacks", name)
		}
		source := cd.Spec.Bundles[i].Secret.Name
		if source == "" {
			return fmt.Errorf("the certificate bundle %q names no Secret", name)
		}
		d.entries = append(d.entries, entry{domain: domain, source: source})
		return nil
	}
	certificates := cd.Spec.ControlPlane.Certificates
	if certificates.Default != "" {
		if err := add(certificates.Default, ""); err != nil {
			return nil, err
		}
	}
	for _, additional := range certificates.Additional {
		if err := add(additional.Bundle, additional.Domain); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// sourceRefs names each Secret once, in name order.
func (d *delivery) sourceRefs() []plan.Ref {
	refs := make([]plan.Ref, len(d.entries))
	for i, e := range d.entries {
		refs[i] = d.cd.Beside(plan.Secret, e.source)
	}
	slices.SortFunc(refs, func(a, b plan.Ref) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(refs)
}

func (d *delivery) targetName(source string) string { return shortName(d.cd.Name, source) }

// checkDomains refuses what would break out of the patch, where Hive escapes nothing.
func (d *delivery) checkDomains() error {
	for _, e := range d.entries {
		if strings.ContainsFunc(e.domain, func(r rune) bool { return r == '"' || r == '\\' || unicode.IsControl(r) }) {
			return fmt.Errorf("the domain %q has a quote, a backslash or a control character", e.domain)
		}
	}
	return nil
}

// hash must equal Hive's exactly, since each new value restarts the API servers.
func (d *delivery) hash() string {
	sum := md5.New() //nolint:gosec // See the import.
	for _, source := range d.sources {
		fmt.Fprintf(sum, "%s/%s\n", source.GetNamespace(), source.GetName())
		data := source.SecretData()
		for _, key := range slices.Sorted(maps.Keys(data)) {
			fmt.Fprintf(sum, "%s: %x\n", key, data[key])
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// shortName joins two names within 63 bytes as Hive does, even where the
// result is not a valid name.
func shortName(base, suffix string) string {
	const (
		limit     = validation.DNS1123LabelMaxLength
		hashBytes = len("-00000000")
	)
	whole := base + "-" + suffix
	if len(whole) <= limit {
		return whole
	}
	if keep := limit - hashBytes - len("-") - len(suffix); keep >= 0 {
		return base[:keep] + "-" + fnvHex(base) + "-" + suffix
	}
	return base[:min(len(base), limit-hashBytes)] + "-" + fnvHex(whole)
}

func fnvHex(text string) string {
	sum := fnv.New32a()
	sum.Write([]byte(text))
	return hex.EncodeToString(sum.Sum(nil))
}
