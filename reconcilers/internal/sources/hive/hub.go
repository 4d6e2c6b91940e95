package hive

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	api "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The patches are strings, spaced exactly as Hive's. Were a byte to differ,
// Hive and we would overwrite each other.
const (
	certificatesPatch = `[ { "op": "add", "path": "/spec/servingCerts", "value": {} }, ` +
		`{ "op": "add", "path": "/spec/servingCerts/namedCertificates", "value": [  ] }, ` +
		`{ "op": "replace", "path": "/spec/servingCerts/namedCertificates", "value": [ %s ] } ]`
	certificateEntry = ` { "names": [ "%s" ], "servingCertificate": { "name": "%s" } }`
	restartPatch     = `[ {"op": "replace", "path": "/spec/forceRedeploymentReason", "value": "%s" } ]`
)

const notFoundCondition = "ControlPlaneCertificateNotFound"

// conditionObject keeps one entry of a list that many controllers share.
func conditionObject(ref plan.Ref, found bool, now time.Time) plan.Object {
	wanted := plan.Body{
		"type": notFoundCondition, "status": "False", "reason": "ControlPlaneCertificatesFound",
		"message": "Control plane certificates are present",
	}
	if !found {
		wanted["status"], wanted["reason"] = "True", "ControlPlaneCertificatesNotFound"
		wanted["message"] = "One or more serving certificates for the cluster control plane are missing"
	}
	want := func(live *plan.Live, mint plan.Minter) (plan.Body, error) {
		conditions := slices.Clone(items(live.Field("status", "conditions")))
		i := slices.IndexFunc(conditions, func(c any) bool { return plan.MapAt(c)["type"] == notFoundCondition })
		if i < 0 {
			i, conditions = len(conditions), append(conditions, plan.Body{})
		}
		if plan.MapAt(conditions[i])["status"] != wanted["status"] {
			changed := maps.Clone(plan.MapAt(conditions[i]))
			maps.Copy(changed, wanted)
			// A diff leaves the times out, so that it reads the same on every run.
			if mint.Real {
				stamp := now.UTC().Format(time.RFC3339)
				changed["lastProbeTime"], changed["lastTransitionTime"] = stamp, stamp
			}
			conditions[i] = changed
		}
		return plan.Body{"status": plan.Body{"conditions": conditions}}, nil
	}
	return plan.Object{Ref: ref, Status: true, Intent: plan.Amend, Want: want}
}

func (d *delivery) syncSetObject(hash string) plan.Object {
	spec := d.syncSetSpec(hash)
	return plan.Object{
		Ref:   syncSetRef(d.cd),
		Whole: []plan.Path{".spec", ".metadata.ownerReferences"},
		// Deleting a SyncSet in the Sync mode of old makes Hive delete what it delivered.
		Policy: plan.Irreplaceable,
		Want: func(live *plan.Live, _ plan.Minter) (plan.Body, error) {
			return plan.Body{
				"metadata": plan.Body{
					"labels":          plan.Body{api.Prefix + "cluster-deployment-name": d.cd.Name, api.Prefix + "syncset-type": "controlplanecerts"},
					"annotations":     plan.Body{api.Prefix + "syncset-metrics-group": "cp-certs"},
					"ownerReferences": d.owners(live),
				},
				"spec": spec,
			}, nil
		},
	}
}

func (d *delivery) syncSetSpec(hash string) plan.Body {
	entries := make([]string, len(d.entries))
	for i, e := range d.entries {
		entries[i] = fmt.Sprintf(certificateEntry, e.domain, d.targetName(e.source))
	}
	patch := func(kind plan.Kind, text string) plan.Body {
		return plan.Body{"apiVersion": kind.APIVersion, "kind": kind.Name, "name": singleton, "patchType": "json", "patch": text}
	}
	spec := plan.Body{
		"clusterDeploymentRefs": []any{plan.Body{"name": d.cd.Name}},
		"resourceApplyMode":     "Upsert",
		"patches": []any{
			patch(apiServerKind, fmt.Sprintf(certificatesPatch, strings.Join(entries, ","))),
			patch(kubeAPIServerKind, fmt.Sprintf(restartPatch, hash)),
		},
	}
	for _, source := range d.sources {
		spec["secretMappings"] = append(items(spec["secretMappings"]), plan.Body{
			"sourceRef": plan.Body{"name": source.GetName(), "namespace": d.cd.Namespace},
			"targetRef": plan.Body{"name": d.targetName(source.GetName()), "namespace": targetNamespace},
		})
	}
	return spec
}

// owners replaces a stale controller, as a restore leaves one, and keeps the rest.
func (d *delivery) owners(live *plan.Live) []any {
	ours := plan.Body{
		"apiVersion": api.DeploymentKind.APIVersion, "kind": api.DeploymentKind.Name, "name": d.cd.Name, "uid": string(d.cd.UID),
		"controller": true, "blockOwnerDeletion": true,
	}
	replaced := func(owner any) bool {
		return plan.MapAt(owner)["controller"] == true || plan.MapAt(owner)["uid"] == ours["uid"]
	}
	stored := items(live.Field("metadata", "ownerReferences"))
	others := slices.DeleteFunc(slices.Clone(stored), replaced)
	return slices.Insert(others, max(0, slices.IndexFunc(stored, replaced)), any(ours))
}

// carriesHash reports whether a stored SyncSet, which may be nil, delivers that hash.
func carriesHash(syncSet *plan.Live, hash string) bool {
	return slices.ContainsFunc(items(syncSet.Field("spec", "patches")), func(patch any) bool {
		return plan.MapAt(patch)["patch"] == fmt.Sprintf(restartPatch, hash)
	})
}

func items(value any) []any {
	list, _ := value.([]any)
	return list
}

// IsCertificateSet reports whether a SyncSet is the one that delivers a
// ClusterDeployment's control-plane certificates.
func IsCertificateSet(syncSet *plan.Live, deployment string) bool {
	return syncSet.GetName() == shortName(deployment, "cp-certs") && syncSet.GetLabels()[api.Prefix+"syncset-type"] == "controlplanecerts"
}

// CertificateField names the field of an object's spec that the certificate
// SyncSet patches; empty if it patches none.
func CertificateField(ref plan.Ref) string {
	for kind, field := range map[plan.Kind]string{apiServerKind: "servingCerts", kubeAPIServerKind: "forceRedeploymentReason"} {
		if ref.Name == singleton && ref.Kind.Name == kind.Name && ref.Kind.Group() == kind.Group() {
			return field
		}
	}
	return ""
}

func syncSetRef(cd *api.ClusterDeployment) plan.Ref {
	return cd.Beside(api.SyncSetKind, shortName(cd.Name, "cp-certs"))
}
