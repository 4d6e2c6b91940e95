//go:build unix

package undo_test

import (
	"strings"
	"testing"
)

func TestRollbackPrunesOnlyOnceTheRestIsHealthy(t *testing.T) {
	t.Parallel()
	const repair = "reconcile -f app.yaml --applyset set --prune"
	// No controller runs here, so a ConfigMap is healthy at once and a claim never is.
	claim := func(name string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
	}
	o := newOperator(t, server(t, "b"))
	o.wants(configMap("app", "old") + claim("data") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: old}, stringData: {key: only-copy}}\n")
	o.run(0, repair)
	o.cluster.Patch(t, person, o.ref("PersistentVolumeClaim", "data"), "metadata: {finalizers: null}")
	before := o.get("PersistentVolumeClaim", "data") + o.get("Secret", "old")

	o.wants(configMap("app", "new") + claim("unbound"))
	o.run(0, repair+" --dry-run", "undo cannot bring back its data", "undo cannot put it back", "2 cannot be undone")
	o.run(0, repair+" --dry-run --journal-secrets", "1 cannot be undone")
	o.run(2, repair+" --rollback --wait=1s", "the repair was rolled back", "it is not pruned, since the rest")
	if now := o.get("PersistentVolumeClaim", "data") + o.get("Secret", "old"); now != before {
		t.Errorf("got %s, want %s", now, before)
	}

	o.wants(configMap("app", "new"))
	if o.get("PersistentVolumeClaim", "unbound") != "" {
		o.cluster.Patch(t, person, o.ref("PersistentVolumeClaim", "unbound"), "metadata: {finalizers: null}")
	}
	o.run(0, repair+" --rollback", "Updated", "Deleted")
	if o.get("PersistentVolumeClaim", "data")+o.get("Secret", "old") != "" || strings.Contains(o.get("Secret", "set"), "PersistentVolumeClaim") {
		t.Errorf("want both pruned and the inventory narrowed, got %s", o.get("Secret", "set"))
	}
	o.run(0, "diff -f app.yaml --applyset set")
}
