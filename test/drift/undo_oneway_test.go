package drift_test

import (
	"fmt"
	"testing"
)

func TestPlanSaysThatAnExpansionCannotBeUndone(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "")
	s.cluster.Create(t, controller, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "+s.namespace+"}, provisioner: a, allowVolumeExpansion: true}")
	claim := func(label, size string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {a: %s}},
  spec: {accessModes: [ReadWriteOnce], storageClassName: %s, resources: {requests: {storage: %s}}}}`, label, s.namespace, size)
	}
	s.create(person, claim("old", "5Gi"))
	s.cluster.Patch(t, controller, s.ref("PersistentVolumeClaim", "data"), "status: {phase: Bound, capacity: {storage: 5Gi}}", "status")
	s.wantOneWay(claim("new", "5Gi"), claim("new", "8Gi"), "the expansion of its volume")
}

func TestPlanSaysThatANewStorageVersionCannotBeUndone(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "")
	definition := func(storesSecond bool) string {
		return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.%s.example.com},
  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: OneWayThing, plural: things}, versions: [
  {name: v1, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}},
  {name: v2, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}]}}`, s.namespace, !storesSecond, storesSecond)
	}
	s.cluster.Create(t, person, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.%s.example.com},
  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: OneWayThing, plural: things}, versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, s.namespace))
	s.wantOneWay(definition(false), definition(true), "its new storage version")
}

// wantOneWay checks that the plan warns of the second of two updates alone, and that only its undo fails.
func (s *subject) wantOneWay(reversible, oneWay, warning string) {
	s.t.Helper()
	s.journaled(false)
	s.manifest = reversible
	wantNoText(s.t, s.repair(), "irreversible")
	s.wantDrift(s.tryUndo(""))

	s.manifest = oneWay
	wantText(s.t, s.diff(), warning)
	wantText(s.t, s.repair(), warning)
	wantText(s.t, s.tryUndo(""), "is invalid")
}
