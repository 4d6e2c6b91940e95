package resources_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/kkptest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const servingCert = "Secret kube-system/metrics-server-serving-cert"

func TestOwnInstallationConvergesAndStaysQuiet(t *testing.T) {
	w := newOwnWorld(t)
	if row := rowOf(t, w.check(t), coreDNS); row.State != report.ObjectMissing || len(w.proxy.Writes()) > 0 {
		t.Fatalf("a check of an empty cluster made %d writes, and CoreDNS is %s", len(w.proxy.Writes()), row.State)
	}
	w.converge(t)

	t.Run("the metrics API is dead", func(t *testing.T) {
		_, err := w.user.Typed.Discovery().ServerResourcesForGroupVersion("metrics.k8s.io/v1beta1")
		if row := rowOf(t, w.wantQuiet(t), "APIService v1beta1.metrics.k8s.io"); err == nil || row.State != report.ObjectInSync {
			t.Errorf("discovery gave the error %v, and the APIService is %s", err, row.State)
		}
	})

	t.Run("what others fill in stays", func(t *testing.T) {
		for name, patch := range map[string]string{
			"ConfigMap kube-public/cluster-info":                    "{data: {jws-kubeconfig-abcdef: signature}}",
			"Secret kubernetes-dashboard/kubernetes-dashboard-csrf": "{stringData: {csrf: random}}",
			"Secret cloud-init-settings/cloud-init-getter-token":    "{stringData: {token: t}, metadata: {annotations: {kubernetes.io/service-account.uid: u}}}",
			coreDNS: "{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}",
		} {
			w.user.Patch(t, "a-controller", ref(name), patch)
		}
		w.wantQuiet(t)
	})

	t.Run("the procMount of an old cluster stays", func(t *testing.T) {
		w.user.Patch(t, "kube-apiserver", ref(coreDNS), "[{op: add, path: /spec/template/spec/containers/0/securityContext/procMount, value: Default}]")
		w.wantQuiet(t)
	})

	t.Run("edits are undone", func(t *testing.T) {
		const keys = "Secret kube-system/usersshkeys"
		edits := map[string]string{
			keys:                                                            "{stringData: {smuggled: ssh-ed25519 AAAA intruder}}",
			"ConfigMap kube-system/coredns":                                 "{data: {Corefile: '.:53 { whoami }'}}",
			"ConfigMap kube-public/cluster-info":                            "{data: {kubeconfig: 'clusters: []'}}",
			"APIService v1beta1.metrics.k8s.io":                             "{spec: {insecureSkipTLSVerify: true, caBundle: null}}",
			"ClusterRoleBinding system:basic-user":                          "[{op: add, path: /subjects/-, value: {kind: Group, name: 'system:unauthenticated'}}]",
			"ClusterRole system:coredns":                                    "[{op: add, path: /rules/-, value: {verbs: [get], apiGroups: [''], resources: [secrets]}}]",
			"PodDisruptionBudget kube-system/coredns":                       "{spec: {minAvailable: null, maxUnavailable: 2}}",
			"Service kube-system/metrics-server":                            "{spec: {type: NodePort}}",
			"Endpoints default/kubernetes":                                  "[{op: replace, path: /subsets/0/addresses/0/ip, value: 192.0.2.99}]",
			"CustomResourceDefinition machines.cluster.k8s.io":              "[{op: remove, path: /spec/versions/0/additionalPrinterColumns/0}]",
			"Deployment kube-system/metrics-server":                         "{spec: {strategy: {type: Recreate, rollingUpdate: null}}}",
			coreDNS:                                                         "[{op: add, path: /spec/template/spec/containers/-, value: {name: miner, image: miner}}]",
			"MutatingWebhookConfiguration machine-controller.kubermatic.io": "[{op: remove, path: /webhooks/0}]",
		}
		for name, patch := range edits {
			w.user.Patch(t, person, ref(name), patch)
		}
		wantOutOfSync(t, w.check(t), slices.Collect(maps.Keys(edits))...)
		w.converge(t)
		if data := w.stored(t, keys).SecretData(); len(data) != 1 || data["key-one"] == nil {
			t.Errorf("the keys are %q", data)
		}
	})

	t.Run("an older selector stays", func(t *testing.T) {
		older := w.user.Get(t, ref(coreDNS))
		build.Child(older.Object, "spec", "selector")["matchLabels"] = plan.Body{"k8s-app": "dns"}
		build.Child(older.Object, "spec", "template", "metadata")["labels"] = plan.Body{"k8s-app": "dns"}
		w.user.Delete(t, ref(coreDNS))
		w.install(t, []*object{older})
		w.wantQuiet(t)
	})

	t.Run("a wrong roleRef needs a new binding", func(t *testing.T) {
		const name = "ClusterRoleBinding system:coredns"
		binding := w.user.Get(t, ref(name))
		build.Child(binding.Object, "roleRef")["name"] = "cluster-admin"
		w.user.Delete(t, ref(name))
		w.install(t, []*object{binding})
		wantOutOfSync(t, w.repair(t), name)
		recreating := *w
		recreating.options.Recreate = true
		recreating.converge(t)
	})

	t.Run("certificates are replaced only when they must be", func(t *testing.T) {
		certificate := func() string { return w.stored(t, servingCert).Text("data", "serving.crt") }
		first := certificate()
		w.user.Patch(t, person, ref(servingCert), "{data: {tls.crt: null}}")
		if w.converge(t); certificate() != first || w.stored(t, servingCert).Text("data", "tls.crt") != first {
			t.Error("a lost copy was not restored from the certificate")
		}
		later := *w
		later.options.Now = func() time.Time { return time.Now().AddDate(0, 0, 334) }
		later.wantQuiet(t)
		later.options.Now = func() time.Time { return time.Now().AddDate(0, 0, 336) }
		if later.converge(t); certificate() == first {
			t.Error("a certificate with 29 days left was kept")
		}
	})

	t.Run("a forbidden read fails only what depends on it", func(t *testing.T) {
		w.proxy.Intercept(testenv.Refuse(http.StatusForbidden).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/nodes") }))
		defer w.proxy.Intercept(nil)
		outcome := w.repair(t)
		if len(outcome.Errors) != 1 || !strings.HasPrefix(outcome.Reason, "the Nodes' labels and Flatcar's objects are not checked") {
			t.Errorf("got the errors %v", outcome.Errors)
		}
		outcome.Errors = nil
		wantOutOfSync(t, outcome, "Deployment kube-system/konnectivity-agent")
		if writes := w.proxy.Writes(); len(writes) > 0 {
			t.Errorf("got the writes %v", writes)
		}
	})
}

// Each step starts from what the one before left.
func TestSwitchingFeaturesConverges(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Prune = true
	for _, step := range []struct{ args, spec string }{
		{"-konnectivity-enabled=false -cloud-provider-name=azure -ccm-migration -node-local-dns-cache", ""},
		{"-cloud-provider-name=digitalocean -enable-network-policies -enable-ssh-key-agent=false", "clusterNetwork: {ipFamily: IPv4+IPv6}"},
		{"-konnectivity-enabled=false -tunneling-agent-ip=100.64.30.10 -overwrite-registry=mirror.example.com", "exposeStrategy: Tunneling"},
		{"-tunneling-agent-ip=100.64.30.11 -cloud-provider-name=nutanix", "componentsOverride: {coreDNS: {tolerations: [{operator: Exists}]}}"},
	} {
		w.runController(t, "v2.31.0", strings.Fields(step.args)...)
		w.patchCluster(t, "{spec: {"+step.spec+"}}")
		w.converge(t)
	}
}

func TestLoggingConfigurationIsLeftToKKP(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"Namespace", "Secret/mla-logging-agent"}
	w.runController(t, "v2.31.0", "-user-cluster-logging")
	w.converge(t, loggingConfig)
}

func wantModifiedAndMasked(t *testing.T, row report.Object, secret string) {
	t.Helper()
	shown, err := json.Marshal([]any{row, row.Bodies})
	must(t, err)
	if row.State != report.ObjectModified || strings.Contains(string(shown), secret) {
		t.Errorf("the object is reported as %s", shown)
	}
}

func TestCloudCredentialsInAConfigMapAreMasked(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects, w.options.Bodies = []string{"ConfigMap/vcloud-csi-configmap"}, true
	w.runController(t, "v2.31.0", "-cloud-provider-name=vmwareclouddirector")
	w.converge(t)
	const name = "ConfigMap kube-system/vcloud-csi-configmap"
	w.user.Patch(t, person, ref(name), "{data: {vcloud-csi-config.yaml: 'password: another'}}")
	wantModifiedAndMasked(t, rowOf(t, w.check(t), name), "password")

	// A copy that KKP let go stale is no version skew.
	w.runController(t, "v2.31.9", "-cloud-provider-name=vmwareclouddirector")
	w.user.Patch(t, api.UserFieldManager, ref(name), "{data: {vcloud-csi-config.yaml: 'password: revoked'}}")
	wantOutOfSync(t, w.check(t), name)
}

func TestBadCAStopsTheReconcilerBeforeAnyWrite(t *testing.T) {
	w := newOwnWorld(t)
	ca, pem := ref("Secret "+ownNamespace+"/ca"), string(kkptest.CA(t, "ca").CertificatePEM)
	wantError := func(cause string) {
		t.Helper()
		outcome := w.repair(t)
		if outcome.State != report.ClusterError || !strings.Contains(outcome.Reason, "Secret cluster-own/ca on the seed") || !strings.Contains(outcome.Reason, cause) {
			t.Errorf("the cluster is %s: %q, want an error that names the Secret and %q", outcome.State, outcome.Reason, cause)
		}
		if writes := w.proxy.Writes(); len(writes) > 0 {
			t.Errorf("it wrote: %v", writes)
		}
	}
	for certificate, cause := range map[string]string{"garbage": "ca.crt: ", "": "ca.crt: ", pem[:200]: "ca.crt: ", pem + pem: "2 certificates"} {
		w.seed.Patch(t, person, ca, fmt.Sprintf("{stringData: {ca.crt: %q}}", certificate))
		wantError(cause)
	}
	w.seed.Delete(t, ca)
	wantError("is missing")
}

func TestCAWithoutAKeyFailsOnlyWhatItMustIssue(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"Namespace", "Secret"}
	w.seed.Patch(t, person, ref("Secret "+ownNamespace+"/ca"), "{stringData: {ca.key: garbage}}")
	outcome := w.repair(t)
	wantOutOfSync(t, outcome, servingCert)
	if message := rowOf(t, outcome, servingCert).Message; !strings.Contains(message, "Secret cluster-own/ca on the seed: ca.key") {
		t.Errorf("the error is %q", message)
	}
}
