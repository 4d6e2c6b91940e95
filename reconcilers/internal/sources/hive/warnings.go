package hive

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	api "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxEntries is the limit in OpenShift's APIServer CRD.
const maxEntries = 32

// An audit looks for what Hive would deliver without a word. It reads the hub
// only, so it also works for sleeping and unreachable clusters.
type audit struct {
	*delivery

	// chains holds the readable certificates of each source, the leaf first.
	chains map[string][]*x509.Certificate
	found  []report.Warning
}

// warnings takes nil for an admin kubeconfig that could not be read.
func (d *delivery) warnings(admin *clientcmdapi.Cluster, now time.Time, notice time.Duration) []report.Warning {
	a := &audit{delivery: d, chains: map[string][]*x509.Certificate{}}
	for _, source := range d.sources {
		a.checkSource(source, now, notice)
	}
	if ref := syncSetRef(d.cd); len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		a.warn("InvalidTargetName", report.LevelError, "Hive names the cluster's SyncSet %q, which is not a valid name, so nothing can be delivered", ref.Name)
	}
	a.checkEntries()
	if admin != nil && !admin.InsecureSkipTLSVerify {
		hosts := []string{hostOf(admin.Server), hostOf(d.cd.Spec.ControlPlane.URLOverride)}
		for _, host := range slices.Compact(hosts) {
			a.checkTrust(host, admin.CertificateAuthorityData, now)
		}
	}
	return a.found
}

func (a *audit) warn(id string, level report.Level, format string, args ...any) {
	warning := report.Warning{ID: id, Level: level, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(a.found, warning) {
		a.found = append(a.found, warning)
	}
}

func (a *audit) checkSource(source *plan.Live, now time.Time, notice time.Duration) {
	ref := a.cd.Beside(plan.Secret, source.GetName())
	if target := a.targetName(ref.Name); len(validation.IsDNS1123Subdomain(target)) > 0 {
		a.warn("InvalidTargetName", report.LevelError, "%s: Hive names its copy %q, which is not a valid name; rename the Secret", ref, target)
	}
	chain, warnings := certcheck.Pair{Name: ref.String(), Data: source.SecretData()}.Certificates(now, notice)
	a.found = append(a.found, warnings...)
	if chain == nil {
		return
	}
	a.chains[ref.Name] = chain
	leaf := chain[0]
	restricted := len(leaf.ExtKeyUsage)+len(leaf.UnknownExtKeyUsage) > 0
	if restricted && !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth) && !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageAny) {
		a.warn("NotForServers", report.LevelWarning, "%s: the extended key usages of certificate %s lack serverAuth", ref, certcheck.Describe(leaf))
	}
}

func (a *audit) checkEntries() {
	if len(a.entries) > maxEntries {
		a.warn("TooManyCertificates", report.LevelError, "%d named certificates are asked for, and OpenShift accepts %d", len(a.entries), maxEntries)
	}
	internal := "api-int." + a.cd.Spec.ClusterName + "." + a.cd.Spec.BaseDomain
	for i, e := range a.entries {
		if e.domain == "" {
			continue
		}
		if strings.EqualFold(e.domain, internal) {
			a.warn("InternalDomain", report.LevelError, "%s is the name that the nodes use, and they trust only the cluster's own certificate for it", e.domain)
		}
		if slices.ContainsFunc(a.entries[:i], func(earlier entry) bool { return strings.EqualFold(earlier.domain, e.domain) }) {
			a.warn("DuplicateDomain", report.LevelWarning, "more than one serving certificate is given for %s", e.domain)
		}
		// VerifyHostname compares a wildcard domain with each SAN as text.
		if chain := a.chains[e.source]; chain != nil && chain[0].VerifyHostname(e.domain) != nil {
			a.warn("DomainNotCovered", report.LevelError, "%s: certificate %s does not cover %s",
				a.cd.Beside(plan.Secret, e.source), certcheck.Describe(chain[0]), e.domain)
		}
	}
}

func (a *audit) checkTrust(host string, authorities []byte, now time.Time) {
	for _, e := range a.serving(host) {
		if chain := a.chains[e.source]; chain != nil && !trusted(chain, authorities, now) {
			a.warn("UntrustedByKubeconfig", report.LevelError,
				"%s: the admin kubeconfig does not trust the issuer %q, so serving this certificate for %s locks out Hive and this tool; "+
					"add the CA to raw-kubeconfig, or to additionalCertificateAuthoritiesSecretRef in the HiveConfig",
				a.cd.Beside(plan.Secret, e.source), chain[0].Issuer, host)
		}
	}
}

// serving returns the entries that answer for a host. An exact name beats a wildcard.
func (a *audit) serving(host string) []entry {
	if host == "" {
		return nil
	}
	_, parent, _ := strings.Cut(host, ".")
	for _, name := range []string{host, "*." + parent} {
		matches := slices.DeleteFunc(slices.Clone(a.entries), func(e entry) bool { return !strings.EqualFold(e.domain, name) })
		if len(matches) > 0 {
			return matches
		}
	}
	return nil
}

// trusted judges the issuer alone, since dates and usages have their own
// warnings. Without authorities it takes the system's.
func trusted(chain []*x509.Certificate, authorities []byte, now time.Time) bool {
	current := func(c *x509.Certificate) *x509.Certificate {
		// The signature is checked against the raw bytes, which stay.
		dateless := *c
		dateless.NotBefore, dateless.NotAfter = now, now
		return &dateless
	}
	options := x509.VerifyOptions{Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}, CurrentTime: now}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(current(intermediate))
	}
	if len(authorities) > 0 {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM(authorities)
	}
	_, err := current(chain[0]).Verify(options)
	return err == nil
}

// deliveryWarnings passes on what Hive's ClusterSync says of a stored SyncSet.
func deliveryWarnings(ctx context.Context, read plan.Reader, cd *api.ClusterDeployment, stored *plan.Live) ([]report.Warning, error) {
	if stored == nil {
		return nil, nil
	}
	clusterSync, err := read.Get(ctx, cd.Beside(api.ClusterSyncKind, cd.Name))
	if errors.Is(err, plan.ErrNoAPI) || apierrors.IsForbidden(err) {
		return nil, nil // The kind is internal to Hive, and the right to it optional.
	}
	if clusterSync == nil {
		return nil, err
	}
	var result plan.Body
	for _, item := range items(clusterSync.Field("status", "syncSets")) {
		if plan.MapAt(item)["name"] == stored.GetName() {
			result = plan.MapAt(item)
		}
	}
	var warnings []report.Warning
	if result["result"] == "Failure" {
		failure, _ := result["failureMessage"].(string)
		warnings = append(warnings, report.Warning{
			ID: "DeliveryFailed", Level: report.LevelError, Message: fmt.Sprintf("Hive failed to deliver %s: %s", syncSetRef(cd), WithoutPayload(failure)),
		})
	}
	if observed, _ := result["observedGeneration"].(int64); observed < stored.GetGeneration() {
		warnings = append(warnings, report.Warning{
			ID: "DeliveryPending", Level: report.LevelInfo, Message: fmt.Sprintf("Hive has not delivered generation %d of %s yet", stored.GetGeneration(), syncSetRef(cd)),
		})
	}
	return warnings, nil
}

// WithoutPayload masks what could be key material: a failed client-side apply
// quotes its patch, and with it the Secret's data.
func WithoutPayload(message string) string {
	return encodedRun().ReplaceAllString(message, report.Masked)
}

var encodedRun = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)-----BEGIN.*?(-----END[A-Z ]*-----|$)|[A-Za-z0-9+/]{64,}={0,2}`)
})
