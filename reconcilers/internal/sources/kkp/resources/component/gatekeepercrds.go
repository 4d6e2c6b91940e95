package component

import (
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

type gatekeeperKind struct {
	build.Definition

	generator, digest string
}

func gatekeeperKinds() []gatekeeperKind {
	const older, newer = "v0.10.0", "v0.11.3"
	alpha, beta, all := []string{"v1alpha1"}, []string{"v1beta1"}, []string{"v1", "v1alpha1", "v1beta1"}
	mutator := func(kind string, versions []string) build.Definition {
		return build.Definition{
			Group: "mutations.gatekeeper.sh", Kind: kind, Plural: strings.ToLower(kind),
			ClusterScoped: true, Versions: versions, Subresources: build.WithStatus(),
		}
	}
	podStatus := func(of string) build.Definition {
		return build.Definition{Group: "status.gatekeeper.sh", Kind: of + "PodStatus", Plural: strings.ToLower(of) + "podstatuses", Versions: beta}
	}
	return []gatekeeperKind{
		{mutator("Assign", all), older, "ae88a9340518edb51700576ff605265e"},
		{mutator("AssignImage", alpha), older, "1e071d1e8a80c70deeed0fc81cef58bd"},
		{mutator("AssignMetadata", all), older, "02e0299c7101171d5e478a38e8a5a912"},
		{mutator("ModifySet", all), older, "3fc2c47df126d807dc1bd8d81e9ab5c2"},
		{podStatus("Constraint"), older, "3a6d11d1f3456bea81caf3966e66825a"},
		{podStatus("ConstraintTemplate"), older, "fdc453b8bddf421ca3c2513e01067c53"},
		{podStatus("Mutator"), older, "6e0447e2898fa9016d083d77a7bce95c"},
		{build.Definition{
			Group: "config.gatekeeper.sh", Kind: "Config", Plural: "configs", Versions: alpha,
		}, older, "bfd5b0a115141e5594d2a8183b4ec991"},
		{build.Definition{
			Group: "expansion.gatekeeper.sh", Kind: "ExpansionTemplate", Plural: "expansiontemplate", ClusterScoped: true, Versions: alpha,
		}, older, "02a196b2d00af8d8b8523ea6e86bbbcf"},
		{build.Definition{
			Group: "templates.gatekeeper.sh", Kind: "ConstraintTemplate", Plural: "constrainttemplates", ClusterScoped: true,
			Versions: all, Subresources: build.WithStatus(),
		}, newer, "45a25c77aa7a9597834f3041dc704a49"},
		{build.Definition{
			Group: "externaldata.gatekeeper.sh", Kind: "Provider", Plural: "providers", ClusterScoped: true,
			Versions: slices.Concat(alpha, beta), Stored: beta[0], Deprecated: alpha[0],
		}, newer, "13cff08aa7b08686ae09b7ea50cf2db0"},
	}
}

func gatekeeperCRDs(c *input.Cluster) objects {
	var crds objects
	for _, kind := range gatekeeperKinds() {
		crds = append(crds, build.GeneratedCRD(kind.Definition, kind.digest, c.CRDFiles).
			Labels(gatekeeperLabel()).Annotations(generatedBy(kind.generator)))
	}
	return crds
}
