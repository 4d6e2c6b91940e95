package kinds

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// storage holds volumes, their claims and their classes.
var storage = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.PersistentVolume):      {Outgrown: outgrownVolume, Generated: binding, DropLocal: dropClaimIdentity, Recreation: Recreation{HoldsData: always, Reborn: dropClaimIdentity}},
		keyOf(plan.PersistentVolumeClaim): {Outgrown: outgrownClaim, OneWay: expansion, Recreation: Recreation{HoldsData: always, Reborn: unbound}},
	},
	types: schema.Hints{
		Needs: map[string]map[string]schema.Need{"CSIDriverSpec": {"serviceAccountTokenInSecrets": {Field: "tokenRequests"}}},
		ListKeys: map[string][]string{
			"CSIDriverSpec.volumeLifecycleModes": {},
		},
		Defaults: map[string]any{
			"CSIDriverSpec.preventPodSchedulingIfMissing":        false,
			"RBDPersistentVolumeSource.keyring":                  "/etc/ceph/keyring",
			"RBDPersistentVolumeSource.pool":                     "rbd",
			"RBDPersistentVolumeSource.user":                     "admin",
			"ScaleIOPersistentVolumeSource.fsType":               "xfs",
			"ScaleIOPersistentVolumeSource.storageMode":          "ThinProvisioned",
			"CSIDriverSpec.attachRequired":                       true,
			"CSIDriverSpec.fsGroupPolicy":                        "ReadWriteOnceWithFSType",
			"CSIDriverSpec.podInfoOnMount":                       false,
			"CSIDriverSpec.requiresRepublish":                    false,
			"CSIDriverSpec.seLinuxMount":                         false,
			"CSIDriverSpec.storageCapacity":                      false,
			"CSIDriverSpec.volumeLifecycleModes":                 []any{"Persistent"},
			"ISCSIPersistentVolumeSource.iscsiInterface":         "default",
			"PersistentVolumeClaimSpec.volumeMode":               "Filesystem",
			"PersistentVolumeClaimStatus.phase":                  "Pending",
			"PersistentVolumeSpec.persistentVolumeReclaimPolicy": "Retain",
			"PersistentVolumeSpec.volumeMode":                    "Filesystem",
			"StorageClass.reclaimPolicy":                         "Delete",
			"StorageClass.volumeBindingMode":                     "Immediate",
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"PersistentVolumeClaimSpec.dataSourceRef": sameAs("dataSource"),
			// A claim is bound once.
			"PersistentVolumeClaimSpec.volumeName": allocated,
		},
	},
}

// binding covers the claim that a volume is bound to, unless another is wanted.
func binding(live, want plan.Body) []string {
	bound := plan.MapAt(live, "claimRef")
	if bound["uid"] == nil {
		return nil
	}
	for name, value := range plan.MapAt(want, "claimRef") {
		if value != nil && value != "" && !schema.Equal(nil, value, bound[name]) {
			return nil
		}
	}
	return []string{".spec.claimRef"}
}

// outgrownClaim allows for a request that may still be lowered, to a size above that of the volume.
func outgrownClaim(claim *plan.Live, want plan.Body) (field fieldpath.Path, final bool) {
	field = outgrown(claim, want, "spec", "resources", "requests")
	return field, storageIn(want, "spec", "resources", "requests").Cmp(*storageIn(claim.Object, "status", "capacity")) <= 0
}

func expansion(claim *plan.Live, updated plan.Body) string {
	if field, _ := outgrownClaim(plan.NewLive(updated), claim.Object); field == nil {
		return ""
	}
	return "the expansion of its volume"
}

// outgrownVolume sees what a resizer does. The server would let us understate the size again.
func outgrownVolume(volume *plan.Live, want plan.Body) (field fieldpath.Path, final bool) {
	return outgrown(volume, want, "spec", "capacity"), false
}

func outgrown(live *plan.Live, want plan.Body, resources ...string) fieldpath.Path {
	if wanted := storageIn(want, resources...); wanted.IsZero() || wanted.Cmp(*storageIn(live.Object, resources...)) >= 0 {
		return nil
	}
	return fieldpath.Fields(append(resources, "storage")...)
}

// storageIn is zero where a list of resources has no valid size.
func storageIn(body plan.Body, resources ...string) *resource.Quantity {
	size, _ := resource.ParseQuantity(fmt.Sprint(plan.MapAt(body, resources...)["storage"]))
	return &size
}

// unbound lets a claim wait for its volume. One that says that it is bound, while its volume does not, counts as lost.
func unbound(claim plan.Body) {
	delete(plan.MapAt(claim, "metadata", "annotations"), "pv.kubernetes.io/bind-completed")
}
