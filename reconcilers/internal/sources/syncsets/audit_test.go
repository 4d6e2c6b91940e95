package syncsets_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// newAuditedBed runs the source "edits" too, on some objects. Their names must be unique on the shared server.
func newAuditedBed(t *testing.T, objects ...string) *bed {
	b := newBed(t)
	b.Options.From, b.Options.Objects = []string{"syncsets", "edits"}, objects
	return b
}

// findings lists the objects that are not in sync, each with its state and fields.
func findings(r *report.Report) (found []string) {
	for _, o := range r.Clusters[0].Objects {
		if o.State == report.ObjectInSync {
			continue
		}
		words := []string{string(o.State), o.Name}
		for _, change := range o.Changes {
			if words = append(words, change.Path); change.Held {
				words = append(words, "(held)")
			}
		}
		found = append(found, strings.Join(words, " "))
	}
	return ft.Sorted(found)
}

func TestWhatASetDoesNotGiveIsAudited(t *testing.T) {
	b := newAuditedBed(t, "configmap/patched", "configmap/overlaid", "configmap/once-made")
	b.create("installer", configMap("patched", "own: a"))
	b.add("a", resources(configMap("overlaid", "mode: wanted"))+", "+patches(patchOf("ConfigMap", "patched", "merge", "data: {mode: wanted}")))
	b.add("b", "applyBehavior: CreateOnly, "+resources(configMap("once-made", "mode: wanted")))
	b.Settle()
	// What a controller adds is no edit, nor is a wanted value that a person has put back.
	for _, name := range []string{"patched", "overlaid"} {
		b.User.Patch(t, "an-operator", b.on("ConfigMap", name), "data: {injected: 'yes'}")
		b.edit("ConfigMap", name, "data: {mode: edited}")
		b.edit("ConfigMap", name, "data: {mode: wanted}")
	}
	ft.Equal(t, "findings", nil, findings(b.Check()))

	b.edit("ConfigMap", "patched", "data: {own: edited}")
	b.edit("ConfigMap", "once-made", "data: {extra: added}")
	b.User.Patch(t, "kubectl-client-side-apply", b.on("ConfigMap", "overlaid"), "data: {extra: added}")
	edited := []string{"Edited once-made .data.extra", "Edited overlaid .data.extra", "Edited patched .data.own"}
	ft.Equal(t, "findings", edited, findings(b.Repair()))
	ft.Equal(t, "writes", nil, b.Writes())

	b.edit("ConfigMap", "overlaid", "data: {mode: edited}")
	ft.Equal(t, "beside drift", "Modified overlaid .data.mode .data.extra (held)", findings(b.Repair())[2])
	b.expectField("ConfigMap", "overlaid", "data", "{mode: wanted, injected: 'yes', extra: added}")
	ft.Equal(t, "after the repair", edited, findings(b.Check()))

	b.Options.Ignore = []string{"ConfigMap:.data.extra", "ConfigMap:.data.own"}
	r := b.Check()
	ft.Equal(t, "findings under a rule", nil, findings(r))
	ft.Equal(t, "ignored differences", 3, r.Summary.IgnoredFields)

	b.Options.Ignore = nil
	terms := reconcilers.Terms{For: time.Hour, Reason: "meant", Config: filepath.Join(t.TempDir(), "config.yaml")}
	_, err := b.Open().Accept(t.Context(), reconcilers.Pick{Objects: b.Options.Objects}, terms)
	ft.Must(t, err)
	b.Options.Config = terms.Config
	ft.Equal(t, "accepted objects", 3, b.expect("", "").Summary.Accepted)
}

func TestAPatchHidesNoEditOfTheListThatItAddsTo(t *testing.T) {
	b := newAuditedBed(t, "deployment/grown", "rolebinding/admins")
	b.create("installer", strings.Replace(app, "name: app", "name: grown", 1)+`
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admins, namespace: TARGET},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: Group, name: ops}]}`)
	subject := "[{op: add, path: /subjects/-, value: {apiGroup: rbac.authorization.k8s.io, kind: User, name: %s}}]"
	const sidecar = "[{op: add, path: /spec/template/spec/containers/-, value: {name: %s, image: b}}]"
	binding := strings.Replace(patchOf("RoleBinding", "admins", "json", fmt.Sprintf(subject, "sre")), "v1", "rbac.authorization.k8s.io/v1", 1)
	image := patchOf("Deployment", "grown", "json", "[{op: replace, path: /spec/template/spec/containers/0/image, value: 'app:2'}]")
	b.add("a", patches(binding, image, patchOf("Deployment", "grown", "json", fmt.Sprintf(sidecar, "side"))))
	b.edit("Deployment", "grown", fmt.Sprintf(sidecar, "side"))
	b.edit("Deployment", "grown", "[{op: replace, path: /spec/template/spec/containers/0/image, value: 'app:2'}]")
	b.Settle()
	ft.Equal(t, "findings", nil, findings(b.Check()))

	b.edit("RoleBinding", "admins", fmt.Sprintf(subject, "mallory"))
	b.edit("Deployment", "grown", fmt.Sprintf(sidecar, "shell"))
	r := b.Check()
	ft.Equal(t, "findings", []string{"Edited admins .subjects", "Edited grown .spec.template.spec.containers[name=shell]"}, findings(r))
	ft.Equal(t, "warnings", []string{report.WarningDangerousEdit}, ft.Warnings(r))

	// On a hub, "all" checks only the sets of its clusters, and audits their objects too.
	b.Options.From = []string{"all"}
	all := b.Check()
	all.Clusters = slices.DeleteFunc(all.Clusters, func(c report.Cluster) bool { return c.System != report.SystemHive })
	ft.Equal(t, "findings from all", findings(r), findings(all))
}

func TestAPatchedObjectWithoutWritersIsUncheckedIfItHoldsMore(t *testing.T) {
	b := newAuditedBed(t, "serviceaccount/puller")
	b.create("installer", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: puller, namespace: TARGET}}")
	b.add("a", patches(patchOf("ServiceAccount", "puller", "merge", "imagePullSecrets: [{name: registry}]")))
	b.Settle()
	ft.Equal(t, "findings", nil, findings(b.Check()))
	b.edit("ServiceAccount", "puller", "automountServiceAccountToken: true")
	ft.Mentions(t, ft.Errors(b.Check()), "no record of who wrote it")
}

func TestAPatchDoesNotAccountForAHandMadeObject(t *testing.T) {
	b := newAuditedBed(t, "configmap/notes")
	b.Options.HandMade = true
	b.create("kubectl-create", configMap("notes", "own: a"))
	b.add("a", patches(patchOf("ConfigMap", "notes", "merge", "data: {own: a}")))
	b.expect("", report.WarningHandMade)
}
