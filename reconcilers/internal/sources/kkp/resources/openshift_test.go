package resources_test

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	kubeadmin   = "Secret kube-system/kubeadmin"
	oauthClient = "OAuthClient console"
	openShift   = "{metadata: {annotations: {kubermatic.io/openshift: 'true'}}, spec: {version: 4.1.18, cloud: {bringyourown: null, providerName: aws,\n" +
		"aws: {instanceProfileName: a, roleARN: b, routeTableID: c, securityGroupID: d, vpcID: e}}}}"
)

// standInForOpenShift adds what OpenShift itself would.
func (w *world) standInForOpenShift(t *testing.T) {
	w.user.Create(t, "openshift", "{apiVersion: v1, kind: Namespace, metadata: {name: openshift-infra}}")
	must(t, w.user.InstallCRDs(t.Context(), []byte(openCRD(input.Infrastructure.Kind, "status: {}")), []byte(openCRD(input.ClusterVersion.Kind, ""))))
}

func TestScenariosOf2020(t *testing.T) {
	recordedPath(t, "legacy")
	t.Run("Kubernetes", legacyObjectsAreAsTranscribed)
	t.Run("OpenShift", openShiftObjectsAreAsTranscribed)
	t.Run("OpenShift's bootstrap password", transcribedPasswordIsKept)
}

func legacyObjectsAreAsTranscribed(t *testing.T) {
	w := newRecordedWorld(t, "openvpn", "")
	w.seed.Create(t, api.SeedFieldManager, readRecorded(t, "legacy/seed-inputs.yaml"))
	w.options.KKP.Legacy = true
	w.converge(t)
	// An object of both eras has today's body.
	recorded := overlay(recording(t, "openvpn", "legacy/only-2020.yaml"), recording(t, "openvpn", "openvpn/objects.yaml"))
	w.wantAsRecorded(t, recorded)
	wantSameNames(t, "the objects checked", namesOf(w.wantQuiet(t)), checkedNames(t, recorded))
}

func openShiftObjectsAreAsTranscribed(t *testing.T) {
	var settings struct{ CloudCredentialSecretTemplate json.RawMessage }
	decodeRecorded(t, "openshift/settings.yaml", &settings)
	w := newRecordedWorld(t, "openvpn", "")
	w.options.KKP.OpenShiftCredentialsFile = filepath.Join(t.TempDir(), "credentials.json")
	must(t, os.WriteFile(w.options.KKP.OpenShiftCredentialsFile, settings.CloudCredentialSecretTemplate, 0o600))
	w.seed.Create(t, api.SeedFieldManager, readRecorded(t, "legacy/seed-inputs.yaml"))
	w.cluster.Patch(t, openShift)
	w.standInForOpenShift(t)
	w.converge(t)

	// The API of OAuthClients is behind an APIService that has no server here.
	own := slices.DeleteFunc(recording(t, "openvpn", "openshift/objects.yaml"), func(o *object) bool { return nameOf(o) == oauthClient })
	shared := slices.DeleteFunc(recordedNames(recording(t, "openvpn", "legacy/objects.yaml")), func(name string) bool { return strings.Contains(name, "dashboard") })
	w.wantAsRecorded(t, slices.DeleteFunc(slices.Clone(own), func(o *object) bool { return nameOf(o) == kubeadmin }))
	outcome := w.wantQuiet(t)
	checked := slices.DeleteFunc(outcome.Objects, func(row report.Object) bool { return row.Subresource != "" })
	wantSameNames(t, "the objects checked", namesOf(&report.Cluster{Objects: checked}), slices.Concat(shared, recordedNames(own)))
	if warnings := warningsOf(outcome, "APINotServed"); len(warnings) != 1 || !strings.Contains(warnings[0].Message, oauthClient) {
		t.Errorf("the warnings %v do not tell of the OAuthClient alone", warnings)
	}
}

func transcribedPasswordIsKept(t *testing.T) {
	var settings struct{ CASecretUID types.UID }
	decodeRecorded(t, "openshift/settings.yaml", &settings)
	recorded := recording(t, "openvpn", "openshift/objects.yaml")
	objects := append(configured(t, "-openshift", "version: 4.1.18"), recorded...)
	objects[slices.Index(recordedNames(objects), "Secret "+ownNamespace+"/ca")].SetUID(settings.CASecretUID)
	stored := plan.NewLive(recorded[slices.Index(recordedNames(recorded), kubeadmin)].Object)

	wantPassword := func(want string) {
		t.Helper()
		wanted, err := wantOf(t, objects, kubeadmin)
		must(t, err)
		if got := string(wanted.SecretData()["kubeadmin"]); got != want {
			t.Errorf("the hash is %q, want %q", got, want)
		}
	}
	data := stored.SecretData()
	wantPassword(string(data["kubeadmin"]))

	// Checking a hash of this cost would take two days.
	data["kubeadmin"] = []byte(strings.Replace(string(data["kubeadmin"]), "$12$", "$31$", 1))
	stored.Object["data"] = plan.EncodeSecretData(data)
	wantPassword(plan.Placeholder)
}

func TestOpenShiftSecretsAreGeneratedOnce(t *testing.T) {
	w := newOwnWorld(t)
	w.patchCluster(t, "{metadata: {annotations: {kubermatic.io/openshift: 'true'}}, spec: {version: 4.1.18, cloud: {providerName: aws, aws: {}}}}")
	// The API server would take the APIService of this CRD's group for itself.
	w.options.Objects, w.options.Bodies = []string{"Secret/kubeadmin", "OAuthClient", "ConfigMap/cluster-config-v1"}, true
	must(t, w.user.InstallCRDs(t.Context(), []byte(openCRD(input.ConsoleClient.Kind, ""))))
	w.user.Create(t, "openshift", `{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-config-v1, namespace: kube-system},
  data: {install-config: '{"size": 12345678901234567, "controlPlane": {"name": "master"}, "pullSecret": "hush"}'}}`)
	const installConfig = "ConfigMap kube-system/cluster-config-v1"
	wantModifiedAndMasked(t, rowOf(t, w.check(t), installConfig), "hush")
	w.converge(t)

	const completed = `{"apiVersion":"v1","controlPlane":{"name":"master","platform":{"aws":{}}},"pullSecret":"hush","size":12345678901234567}`
	if got := w.stored(t, installConfig).Text("data", "install-config"); got != completed {
		t.Errorf("the installer's configuration is %s, want %s", got, completed)
	}

	data := w.stored(t, kubeadmin).SecretData()
	block, err := aes.NewCipher([]byte(w.seed.Get(t, testenv.Ref{Kind: "Secret", Namespace: ownNamespace, Name: "ca"}).GetUID()[:16]))
	must(t, err)
	gcm, err := cipher.NewGCM(block)
	must(t, err)
	password, err := gcm.Open(nil, data["encrypted"][:12], data["encrypted"][12:], nil)
	must(t, err)
	if len(password) != 43 || bcrypt.CompareHashAndPassword(data["kubeadmin"], password) != nil {
		t.Errorf("the sealed password of %d bytes does not match its hash", len(password))
	}

	secret := w.stored(t, oauthClient).Text("secret")
	w.options.Objects = []string{"OAuthClient"}
	w.user.Patch(t, person, ref(oauthClient), "{redirectURIs: [https://elsewhere.example.com]}")
	if row := rowOf(t, w.check(t), oauthClient); len(secret) != 43 || strings.Contains(row.Bodies.Live+row.Bodies.Desired, secret) {
		t.Errorf("the client's secret %q is too short, or shown", secret)
	}
	w.converge(t)
	const callback = "https://kkp.example.com/api/v1/projects/shop/dc/north/clusters/own/openshift/console/proxy/auth/callback"
	if client := w.stored(t, oauthClient); client.Text("secret") != secret || !slices.Equal(client.Field("redirectURIs").([]any), []any{callback}) {
		t.Errorf("after the repair the client is %v", client.Object)
	}
}
