package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	openShiftAnnotation = "kubermatic.io/openshift"
	openShiftSeries     = "4.1."
)

// The objects whose kinds OpenShift serves only once the rest of it works.
var (
	Infrastructure = plan.Kind{APIVersion: "config.openshift.io/v1", Name: "Infrastructure", Resource: "infrastructures"}.On(plan.User, "", "cluster")
	ClusterVersion = plan.Kind{APIVersion: "config.openshift.io/v1", Name: "ClusterVersion", Resource: "clusterversions"}.On(plan.User, "", "version")
	ConsoleClient  = plan.Kind{APIVersion: "oauth.openshift.io/v1", Name: "OAuthClient", Resource: "oauthclients"}.On(plan.User, "", "console")
)

// A Platform is what only an OpenShift cluster needs.
type Platform struct {
	// Name is the cloud as OpenShift's installer calls it; empty for any other.
	Name            string
	ConsoleCallback string
	// Credentials is nil if there are none to keep.
	Credentials *corev1.Secret
	// Starting is set while one of OpenShift's own APIs is not served.
	Starting bool
}

// probeOpenShift warns of what cannot be checked yet. Reading these objects also
// has a repair plan again once it has created one, and so find its status to set.
func (c *Cluster) probeOpenShift(ctx context.Context, read plan.Reader) {
	refs := []plan.Ref{Infrastructure, ClusterVersion, ConsoleClient}
	read.Prefetch(ctx, refs...)
	for _, ref := range refs {
		// Any other error is reported on the object.
		if _, err := read.Get(ctx, ref); errors.Is(err, plan.ErrNoAPI) || apierrors.IsServiceUnavailable(err) {
			c.Platform.Starting = true
			c.Warnings = append(c.Warnings, report.Warning{
				ID: "APINotServed", Message: fmt.Sprintf("%s is not checked until OpenShift serves %s", ref, ref.Kind.APIVersion),
			})
		}
	}
}

func (c *Cluster) deriveOpenShift(from Sources) error {
	if !strings.HasPrefix(strings.TrimPrefix(c.Spec.Version, "v"), openShiftSeries) {
		return fmt.Errorf("spec.version is %q, and only OpenShift %sx is known", c.Spec.Version, openShiftSeries)
	}
	switch provider := cmp.Or(c.Provider, c.Spec.Cloud.ProviderName); {
	case provider == "openstack" && c.Spec.Features["externalCloudProvider"]:
		c.Platform.Name = "external"
	case provider == "gcp":
		c.Platform.Name = "gce"
	case slices.Contains([]string{"aws", "azure", "gce", "openstack", "vsphere"}, provider):
		c.Platform.Name = provider
	}
	// One file serves a whole fleet, and must not reach the clusters of other clouds.
	if c.Platform.Name == "aws" {
		c.Platform.Credentials = from.Files.credentials
	} else if from.Files.credentials != nil {
		c.Warnings = append(c.Warnings, report.Warning{
			ID: "CredentialsUnused", Message: "the OpenShift credentials are for AWS, where this cluster does not run",
		})
	}
	var err error
	c.Platform.ConsoleCallback, err = consoleCallback(from.Target)
	return err
}

// CheckConsoleCallback refuses a redirect URI that would lock everybody out of the console.
func CheckConsoleCallback(given string) error {
	if given == "" {
		return nil
	}
	uri, err := url.Parse(given)
	if err != nil || uri.Scheme != "https" && uri.Scheme != "http" || uri.Host == "" || uri.Fragment != "" {
		return fmt.Errorf("the OpenShift console's callback %q is not an http or https URL without a fragment", given)
	}
	return nil
}

func consoleCallback(target api.Target) (string, error) {
	if given := target.Options.OpenShiftConsoleCallback; given != "" {
		return given, nil
	}
	domain, project := target.Configuration.Spec.Ingress.Domain, target.Cluster.Labels[api.ProjectLabel]
	if domain == "" || project == "" {
		return "", fmt.Errorf("the console's callback must be given, or follow from the label %s and the configuration's spec.ingress.domain", api.ProjectLabel)
	}
	return fmt.Sprintf("https://%s/api/v1/projects/%s/dc/%s/clusters/%s/openshift/console/proxy/auth/callback",
		domain, project, target.Seed.Name, target.Cluster.Name), nil
}
