package flux_test

import (
	"strings"
	"testing"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// TestEditsWithKubectl has the edits that Flux treats otherwise than a console's, on compared and on audited objects.
func TestEditsWithKubectl(t *testing.T) {
	const withDebug = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: NS},
  spec: {template: {spec: {containers: [{name: web, env: [{name: DEBUG, value: "1"}]}]}}}}`
	for name, test := range map[string]struct {
		edit    func(*bed)
		outlook string
	}{
		"apply": {
			func(b *bed) {
				b.Management.Patch(b.T, "kubectl-client-side-apply", b.Ref("Deployment", "web"), addDebug)
			},
			container + ".env[name=DEBUG]: undone",
		},
		"apply --server-side": {
			func(b *bed) { b.Management.ApplyObjects(b.T, "kubectl", b.objects(withDebug)...) },
			container + ".env[name=DEBUG]: undone",
		},
		"scale, where the manifest has no replicas": {
			func(b *bed) {
				b.Management.Patch(b.T, "kubectl", b.Ref("Deployment", "web"), "{spec: {replicas: 0}}", "scale")
			},
			"web .spec.replicas: unnoticed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.deploy("shop", "one", "", strings.Replace(shop, "  replicas: 2\n", "", 1))
			test.edit(b)
			ft.Equal(t, "outlooks", []string{test.outlook}, ft.Outlooks(b.Check()))
			b.publish("shop", "two", shop)
			ft.Equal(t, "outlooks of an audit", []string{test.outlook}, ft.Outlooks(b.Check()))
		})
	}
}

func TestACountThatNobodyIsOnRecordFor(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", strings.Replace(shop, "  replicas: 2\n", "", 1))
	b.Management.Patch(t, "kubectl", b.Ref("Deployment", "web"), "{spec: {replicas: 3}}", "scale")
	b.ExpectHeld()
	ft.Equal(t, "warnings", []string{"ScaledUnseen"}, warningIDs(b.Check()))

	b.Load(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	ft.Equal(t, "warnings", nil, warningIDs(b.Check()))
}

func warningIDs(r *report.Report) (ids []string) {
	for _, warning := range r.Clusters[0].Warnings {
		ids = append(ids, warning.ID)
	}
	return ids
}

func TestAWorkloadUnderItsKustomizationsOwnAccount(t *testing.T) {
	b := newBed(t)
	b.deploy("shop", "one", "", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: NS}}\n---"+
		strings.Replace(shop, "      containers:", "      serviceAccountName: web\n      containers:", 1))
	const move = "{spec: {template: {spec: {serviceAccountName: default, serviceAccount: default}}}}"
	b.console("Deployment", "web", move)
	b.Settle()

	b.Load("{apiVersion: v1, kind: ServiceAccount, metadata: {name: admin}}")
	b.record("shop", "two", "", strings.Replace(shop, "      containers:", "      serviceAccountName: admin\n      containers:", 1))
	b.ExpectHeld("Deployment web: Modified, held as access")
}
