//go:build unix

package undo_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

func claim(size string) string {
	return `---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: growing, accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}
`
}

func TestDryRunFailsWhereTheServerFindsTheWriteInvalid(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	o.cluster.Apply(t, person, `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: growing}
provisioner: example.com/disks
allowVolumeExpansion: true`)
	o.wants(claim("1Gi"))
	o.run(0, "reconcile -f app.yaml")
	o.cluster.Patch(t, "binder", o.ref("PersistentVolumeClaim", "data"), "status: {phase: Bound, capacity: {storage: 1Gi}}", "status")
	o.wants(claim("2Gi"))
	o.run(0, "reconcile -f app.yaml")

	// A claim cannot shrink, and no key has a slash.
	o.cluster.Create(t, person, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: "+o.namespace+"}}")
	o.wants("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a/b: c}}")
	o.run(1, "diff -f app.yaml -o json", `"reason": "invalid"`)
	for _, command := range []string{"undo", "reconcile -f app.yaml"} {
		for _, flag := range []string{"--dry-run", "--dry-run=server", "--yes"} {
			o.run(2, command+" "+flag, "is invalid")
		}
	}

	// Whoever may only read learns nothing about the write.
	reader := o.cluster.UserWith(t, rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})
	o.connect(map[string][]byte{"prod": reader.Kubeconfig()})
	o.run(0, "reconcile -f app.yaml --dry-run", "unconfirmed", "1 to update")
}

func TestDryRunPassesAWriteThatItsNewCRDMayAllow(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	const definition = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.undo.example.com}
spec:
  group: undo.example.com
  scope: Namespaced
  names: {kind: Dial, plural: dials}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {level: {type: integer, maximum: %d}}}}
`
	wants := func(maximum, level int) {
		const dial = "---\n{apiVersion: undo.example.com/v1, kind: Dial, metadata: {name: app}, level: %d}\n"
		o.wants(fmt.Sprintf(definition+dial, maximum, level))
	}
	wants(10, 10)
	o.run(0, "reconcile -f app.yaml")
	wants(10, 11)
	o.run(2, "reconcile -f app.yaml --dry-run", "is invalid")
	wants(11, 11)
	o.run(0, "reconcile -f app.yaml --dry-run", "2 to update")
	o.run(0, "reconcile -f app.yaml")
}
