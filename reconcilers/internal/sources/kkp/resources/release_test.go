package resources_test

import (
	"crypto/tls"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

// recordingOf returns the scenario "everything" as a release left it.
func recordingOf(t *testing.T, release api.Release) []*object {
	objects := recording(t, "everything", "everything/objects.yaml")
	if release == api.V2_31 {
		return objects
	}
	return overlay(objects, recording(t, "everything", "versions/"+release.String()+".yaml"))
}

func TestScenarioOfOtherReleases(t *testing.T) {
	recordedPath(t, "versions")
	t.Run("a newer patch", newerPatchIsSkew)
	for _, release := range []api.Release{api.V2_29, api.V2_30} {
		t.Run(release.String(), func(t *testing.T) {
			w := newRecordedWorld(t, "everything", release.String())
			recorded := recordingOf(t, release)
			w.converge(t, leftToKKP(recorded)...)
			w.wantAsRecorded(t, recorded)
			outcome := w.wantQuiet(t)
			wantSameNames(t, "the objects checked", namesOf(outcome), checkedNames(t, recorded))
			if len(outcome.Warnings) > 0 {
				t.Errorf("warnings: %v", outcome.Warnings)
			}
		})
	}
}

// The objects of v2.31.0 stand in for a patch of 2.30 that changed a great deal.
func newerPatchIsSkew(t *testing.T) {
	const (
		agent = "Deployment kube-system/konnectivity-agent"
		crd   = "CustomResourceDefinition operatingsystemprofiles.operatingsystemmanager.k8c.io"
		role  = "ClusterRole system:coredns"
		envoy = "ConfigMap kube-system/envoy-agent"
	)
	w := newRecordedWorld(t, "everything", "v2.30.7")
	w.install(t, recordingOf(t, api.V2_31))
	w.installAccess(t)
	byKKP := func(name, patch string) { w.user.Patch(t, api.UserFieldManager, ref(name), patch) }
	byKKP(crd, `[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/novel, value: {type: string}}]`)
	byKKP(role, `[{op: remove, path: /rules/0}]`)
	byKKP(envoy, `{data: {envoy.yaml: "admin: {}"}}`)
	byKKP(loggingConfig, `{stringData: {config.alloy: "logging {}"}}`)
	byKKP(agent, `[{op: remove, path: /spec/template/spec/containers/0/livenessProbe}]`)

	outcome := w.wantQuiet(t)
	if len(warningsOf(outcome, "VersionSkew")) != 1 {
		t.Errorf("the warnings %v do not tell of the version", outcome.Warnings)
	}
	for _, name := range []string{agent, crd, role, envoy, loggingConfig} {
		if len(rowOf(t, outcome, name).Skew) == 0 {
			t.Errorf("%s shows no skew", name)
		}
	}

	before := w.user.Get(t, ref(agent))
	w.user.Patch(t, person, ref(agent), "{spec: {replicas: 0}}")
	wantReported(t, rowOf(t, w.check(t), agent), []string{"spec.replicas"})
	w.converge(t)
	wantFieldsOf(t, before, w.user.Get(t, ref(agent)), []string{"spec"})

	// KKP owns the key, which must be replaced together with the certificate.
	w.user.Patch(t, person, ref(servingCert), "{stringData: {serving.crt: garbled}}")
	w.converge(t)
	data := w.stored(t, servingCert).SecretData()
	if _, err := tls.X509KeyPair(data["serving.crt"], data["serving.key"]); err != nil {
		t.Error(err)
	}
}

func TestUnknownMinorIsNotRepaired(t *testing.T) {
	w := newOwnWorld(t)
	w.runController(t, "v2.99.0")
	outcome := w.repair(t)
	if row := rowOf(t, outcome, coreDNS); !strings.Contains(row.Message, "--ignore-version") || len(w.proxy.Writes()) > 0 {
		t.Errorf("%d writes, and CoreDNS is %+v", len(w.proxy.Writes()), row)
	}
	w.options.IgnoreVersion = true
	w.converge(t)
}
