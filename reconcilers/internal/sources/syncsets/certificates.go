package syncsets

import (
	"fmt"
	"slices"

	certificates "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/hive"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The SyncSet that delivers the control-plane certificates can lag behind their
// Secrets, and a stale hash restarts the API servers. So all that it writes is
// left to the reconciler that works from those Secrets.

func (p *pass) reserveCertificates(steps []step) {
	p.hasCertificates = true
	for _, at := range steps {
		if at.object != nil {
			c, _ := p.claimOf(at)
			c.certificate = c.certificate || at.patch == nil
		}
	}
}

// certificateField names the field of an object's spec that is reserved; empty if none is.
func (p *pass) certificateField(c *claim) string {
	if !p.hasCertificates {
		return ""
	}
	return certificates.CertificateField(c.Ref)
}

// certificateOverlap warns if other sets write what is reserved.
func (p *pass) certificateOverlap(c *claim) []report.Warning {
	part, field := c.Ref.String(), p.certificateField(c)
	writesField := func(s step) bool {
		return objects.Field(s.object.Body, "spec", field) != nil || s.patch != nil && s.patch.mentions(field)
	}
	switch {
	case field != "" && slices.ContainsFunc(c.steps, writesField):
		part = ".spec." + field + " of " + part
	case !c.certificate:
		return nil
	}
	return []report.Warning{{
		ID:      "SetsOverlap",
		Message: fmt.Sprintf("%s is written by %s and by the certificate SyncSet; it is left to the reconciler %s", part, names(c.sets()), certificates.Name),
	}}
}
