package resources_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/kkptest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
)

var scenarios = []string{
	"default", "openvpn", "minimal", "registry-netpol-tunneling", "opa-mla", "overrides", "openvpn-tunneling",
	"vsphere-migration", "openstack", "nutanix", "vmwareclouddirector", "kubevirt-accelerator", "everything",
}

func recordedPath(t testing.TB, file string) string {
	t.Helper()
	return testenv.Shared(t, "reference/kkp-resources/"+file)
}

func readRecorded(t testing.TB, file string) string {
	t.Helper()
	return testenv.ReadFile(t, recordedPath(t, file))
}

func decodeRecorded(t testing.TB, file string, into any) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(readRecorded(t, file)), into))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A recordedWorld has the inputs of a scenario, on upstream's CRDs.
type recordedWorld struct {
	*world

	cluster *kkptest.Cluster
}

func newRecordedWorld(t *testing.T, scenario, version string) recordedWorld {
	seed := kkptest.Combined(t, kkptest.RecordedServer(t), kkptest.Options{Version: version})
	var cluster api.Cluster
	decodeRecorded(t, scenario+"/cluster.yaml", &cluster)
	w := recordedWorld{world: newWorld(t, seed.Server, cluster.Spec.ClusterNetwork.Services.CIDRBlocks[0])}
	w.cluster = seed.AddCluster(t, kkptest.ClusterOptions{Scenario: scenario, Kubeconfig: w.proxy.Kubeconfig()})
	if inputs, err := os.ReadFile(recordedPath(t, scenario+"/user-inputs.yaml")); err == nil {
		w.user.Create(t, person, string(inputs))
	}
	return w
}

// recording returns upstream's objects as if KKP had had the CAs of kkptest,
// since the recorded CAs and certificates have no keys.
func recording(t testing.TB, scenario, file string) []*object {
	t.Helper()
	cas := map[string]*kkptest.Authority{} // by the recorded subject
	var replacements []string
	for _, input := range testenv.Objects(t, readRecorded(t, scenario+"/seed-inputs.yaml")) {
		if recorded := plan.NewLive(input.Object).SecretData()["ca.crt"]; recorded != nil {
			ca := kkptest.CA(t, input.GetName())
			cas[parseCertificate(t, recorded).Subject.String()] = ca
			replacements = append(replacements, base64.StdEncoding.EncodeToString(recorded), base64.StdEncoding.EncodeToString(ca.CertificatePEM))
		}
	}
	objects := testenv.Objects(t, strings.NewReplacer(replacements...).Replace(readRecorded(t, file)))
	for _, o := range objects {
		if o.GetKind() == plan.Secret.Name {
			reissue(t, o, cas)
		}
	}
	return objects
}

var leafKeys = sync.OnceValue(func() map[x509.PublicKeyAlgorithm]crypto.Signer {
	// Neither fails for these sizes.
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return map[x509.PublicKeyAlgorithm]crypto.Signer{x509.RSA: rsaKey, x509.ECDSA: ecKey}
})

func reissue(t testing.TB, secret *object, cas map[string]*kkptest.Authority) {
	t.Helper()
	data := plan.NewLive(secret.Object).SecretData()
	for _, name := range []string{"serving.crt", "client.crt", "cert.pem"} {
		recorded := data[name]
		if recorded == nil {
			continue
		}
		leaf := parseCertificate(t, recorded)
		ca, key := cas[leaf.Issuer.String()], leafKeys()[leaf.PublicKeyAlgorithm]
		leaf.NotBefore, leaf.NotAfter, leaf.PublicKey = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0), nil
		der, err := x509.CreateCertificate(rand.Reader, leaf, ca.Certificate, key.Public(), ca.Key)
		must(t, err)
		keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
		must(t, err)
		for name, value := range data {
			switch string(value) {
			case string(recorded):
				data[name] = pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der})
			case "PLACEHOLDER-PRIVATE-KEY":
				data[name] = keyPEM
			}
		}
		secret.Object["data"] = plan.EncodeSecretData(data)
	}
}

func parseCertificate(t testing.TB, text []byte) *x509.Certificate {
	t.Helper()
	certificates, err := certutil.ParseCertsPEM(text)
	must(t, err)
	return certificates[0]
}

// overlay replaces the objects that have the name of a later one.
func overlay(objects, later []*object) []*object {
	for _, o := range later {
		if i := slices.IndexFunc(objects, func(old *object) bool { return nameOf(old) == nameOf(o) }); i >= 0 {
			objects[i] = o
		} else {
			objects = append(objects, o)
		}
	}
	return objects
}

// install writes objects as KKP does, in place of any that exist, and returns them as stored.
func (w *world) install(t *testing.T, objects []*object) []*object {
	t.Helper()
	stored := make([]*object, len(objects))
	for i, o := range objects {
		o = o.DeepCopy()
		o.SetUID("")
		o.SetResourceVersion("")
		client := w.user.Resource(t, o.GetKind(), o.GetNamespace())
		live := w.user.Get(t, ref(nameOf(o)))
		var err error
		if live == nil {
			stored[i], err = client.Create(t.Context(), o, metav1.CreateOptions{FieldManager: api.UserFieldManager})
		} else {
			if roleRef := live.Object["roleRef"]; roleRef != nil && o.Object["roleRef"] == nil {
				// KKP only edits this binding, so the recording has just its subjects.
				live.Object["subjects"] = o.Object["subjects"]
				o = live
			}
			o.SetResourceVersion(live.GetResourceVersion())
			stored[i], err = client.Update(t.Context(), o, metav1.UpdateOptions{FieldManager: api.UserFieldManager})
		}
		if err != nil {
			t.Fatalf("writing %s: %v", nameOf(o), err)
		}
	}
	return stored
}

func isDefaultAccount(o *object) bool {
	return o.GetKind() == plan.ServiceAccount.Name && o.GetName() == "default"
}

// wantAsRecorded compares the cluster with upstream's objects, which it leaves
// installed. Both sides have been through the server, so defaults are alike.
func (w *world) wantAsRecorded(t *testing.T, recorded []*object) {
	t.Helper()
	ours := make([]*object, len(recorded))
	for i, o := range recorded {
		ours[i] = w.user.Get(t, ref(nameOf(o)))
		if exists := ours[i] != nil; exists == isDefaultAccount(o) {
			t.Errorf("%s exists: %t", nameOf(o), exists)
		}
	}
	if config := w.stored(t, "ConfigMap kube-system/envoy-agent"); config != nil {
		sum := sha1.Sum([]byte(config.Text("data", "envoy.yaml")))
		if got := w.stored(t, "DaemonSet kube-system/envoy-agent").Text(checksumPath...); got != hex.EncodeToString(sum[:]) {
			t.Errorf("the envoy agent's checksum %s is not that of its configuration", got)
		}
	}
	for i, theirs := range w.install(t, recorded) {
		if ours[i] == nil {
			continue
		}
		_, standIn := ours[i].GetAnnotations()[build.SchemaAnnotation]
		if difference := cmp.Diff(essence(t, theirs, standIn), essence(t, ours[i], standIn)); difference != "" {
			t.Errorf("%s (-recorded +ours):\n%.3000s", nameOf(theirs), difference)
		}
	}
}

var checksumPath = []string{"spec", "template", "metadata", "annotations", "checksum/config"}

// essence leaves out of an object what is generated, and upstream's spelling.
func essence(t *testing.T, o *object, withoutSchemas bool) plan.Body {
	o = o.DeepCopy()
	annotations := o.GetAnnotations()
	delete(annotations, build.SchemaAnnotation)
	delete(annotations, "deprecated.daemonset.template.generation")
	o.Object["metadata"] = plan.Body{"labels": o.GetLabels(), "annotations": annotations}
	unstructured.RemoveNestedField(o.Object, checksumPath...)
	live := plan.NewLive(o.Object)
	if o.GetKind() != "Infrastructure" {
		delete(o.Object, "status")
	}
	if withoutSchemas {
		for _, version := range live.Field("spec", "versions").([]any) {
			delete(version.(plan.Body), "schema")
			delete(version.(plan.Body), "deprecationWarning")
		}
	}
	data, _ := live.Field("data").(plan.Body)
	for key := range data {
		value := live.Text("data", key)
		if o.GetKind() == plan.Secret.Name {
			value = string(live.SecretData()[key])
		}
		if data[key] = meaning(t, key, value); data[key] == nil {
			delete(data, key)
		}
	}
	if len(data) == 0 {
		delete(o.Object, "data")
	}
	return o.Object
}

// meaning is nil for a text that we do not carry.
func meaning(t *testing.T, key, value string) any {
	switch {
	case key == "agent.yaml" || key == "config.alloy":
		return nil
	case key == "envoy.yaml" || key == "kubeconfig":
		var document plan.Body
		must(t, yaml.Unmarshal([]byte(value), &document))
		maps.DeleteFunc(document, func(_ string, field any) bool { return field == nil || field == "" })
		return document
	case key == "Corefile" || key == "webhook.config" || strings.Contains(value, "remote-cert-tls"):
		return strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(value))
	case strings.Contains(value, "PRIVATE KEY"):
		return strings.SplitN(value, "\n", 2)[0]
	case strings.HasPrefix(value, "-----BEGIN CERTIFICATE") && !strings.HasPrefix(key, "ca"):
		c := parseCertificate(t, []byte(value))
		return fmt.Sprint(c.Subject, c.Issuer, slices.Sorted(slices.Values(c.DNSNames)), c.IPAddresses, c.KeyUsage, c.ExtKeyUsage, c.PublicKeyAlgorithm)
	}
	return value
}

// leftToKKP names those of the objects whose text only KKP can write.
func leftToKKP(objects []*object) []string {
	var names []string
	for _, o := range objects {
		if name := nameOf(o); name == monitoringConfig || name == loggingConfig {
			names = append(names, name)
		}
	}
	return names
}

const (
	monitoringConfig = "ConfigMap mla-system/mla-monitoring-agent"
	loggingConfig    = "Secret mla-system/mla-logging-agent"
)

// wantSameNames compares two lists as sets.
func wantSameNames(t *testing.T, what string, got, want []string) {
	t.Helper()
	if difference := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// checkedNames adds the objects of KKP's other controllers, which did not run for the recordings.
func checkedNames(t *testing.T, recorded []*object) []string {
	return recordedNames(slices.Concat(recorded, accessObjects(t)))
}

func recordedNames(objects []*object) []string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = nameOf(o)
	}
	return names
}
