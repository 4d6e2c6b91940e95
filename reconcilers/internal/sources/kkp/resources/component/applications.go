package component

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

func applications(c *input.Cluster) objects {
	const webhooks = "kubermatic-application-installations"
	definition := build.Definition{
		Group: "apps.kubermatic.k8c.io", Kind: "ApplicationInstallation", Plural: "applicationinstallations", Short: "appinstall",
		Versions: []string{"v1"}, Subresources: build.WithStatus(),
	}
	hook := func(action, operations string) build.Webhook {
		return build.Hook(definition.Name(), seedWebhook(c, userClusterWebhook, "/"+action+"-application-installation"), 30,
			build.On(operations, definition.Group, "*", definition.Plural, admissionv1.AllScopes))
	}
	return objects{
		build.GeneratedCRD(definition, c.Release.ApplicationDigest, c.CRDFiles).Labels(nil).
			Annotations(generatedBy(c.Release.ApplicationGenerator)).
			AddAnnotations(build.Labels{"kubermatic.k8c.io/location": "usercluster"}),
		build.Mutating(webhooks, hook("mutate", "CREATE UPDATE")),
		build.Validating(webhooks, hook("validate", "CREATE UPDATE DELETE")),
	}
}
