package resources_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// configured returns our own installation with more arguments, and its Cluster's spec patched.
func configured(t *testing.T, args, spec string) []*object {
	t.Helper()
	objects := ownObjects(t, strings.Fields(args)...)
	cluster := objects[slices.IndexFunc(objects, func(o *object) bool { return o.GetKind() == "Cluster" })]
	patch, err := yaml.YAMLToJSON([]byte("{spec: {" + spec + "}}"))
	must(t, err)
	stored, err := cluster.MarshalJSON()
	must(t, err)
	patched, err := jsonpatch.MergePatch(stored, patch)
	must(t, err)
	must(t, cluster.UnmarshalJSON(patched))
	return objects
}

func TestProvidersSelectTheirObjects(t *testing.T) {
	const (
		config         = "Secret kube-system/cloud-config-csi"
		snapshots      = "ValidatingWebhookConfiguration validation-webhook.snapshot.storage.k8s.io"
		snapshotCerts  = "Secret kube-system/csi-snapshot-webhook-certs"
		migration      = "ValidatingWebhookConfiguration validation.csi.vsphere.vmware.com"
		migrationCerts = "Secret kube-system/csi-migration-webhook-certs"
		accelerator    = "WebhookConfiguration kubermatic-machine-accelerator-footprint"
	)
	usual, _ := planned(t, ownObjects(t))
	for _, test := range []struct {
		args, spec string
		extra      []string
	}{
		{"aws -ccm-migration", "", nil},
		{"azure", "", []string{config}},
		{"azure -ccm-migration-completed", "", []string{config, migration}},
		{"digitalocean -ccm-migration", "", []string{snapshots, snapshotCerts}},
		{"nutanix -ccm-migration", "", []string{snapshots}},
		{"nutanix -nutanix-csi-enabled", "", []string{snapshots, snapshotCerts, "Secret kube-system/ntnx-secret"}},
		{"openstack -ccm-migration", "", []string{config, snapshots, snapshotCerts, migration}},
		{"vsphere", "", []string{config, snapshots, snapshotCerts}},
		{"vsphere -ccm-migration-completed", "", []string{config, snapshots, snapshotCerts, migration, migrationCerts}},
		{"vsphere -ccm-migration", "disableCsiDriver: true", nil},
		{"vmwareclouddirector -ccm-migration", "", []string{"ConfigMap kube-system/vcloud-csi-configmap", migration}},
		{"kubevirt", "cloud: {providerName: kubevirt}", nil},
		{"kubevirt -kubevirt-accelerator-quota", "cloud: {providerName: kubevirt}", []string{"Mutating" + accelerator, "Validating" + accelerator}},
		{"hetzner -kubevirt-accelerator-quota", "cloud: {providerName: hetzner}", nil},
	} {
		wanted, _ := planned(t, configured(t, "-cloud-provider-name "+test.args, test.spec))
		wantSameNames(t, test.args+" "+test.spec, wanted, slices.Concat(usual, test.extra))
	}

	wanted, _ := planned(t, append(configured(t, "", "cloud: {providerName: kubevirt}"),
		testenv.Objects(t, "{kind: ValidatingWebhookConfiguration, metadata: {name: kubermatic-machine-accelerator-footprint}}")...))
	wantSameNames(t, "once one accelerator webhook exists", wanted, slices.Concat(usual, []string{"Mutating" + accelerator, "Validating" + accelerator}))
}

func TestSettingsShapeTheObjects(t *testing.T) {
	const (
		agent     = "Deployment kube-system/konnectivity-agent"
		container = "spec.template.spec.containers.0."
		scaled    = `{kind: Deployment, metadata: {name: coredns, namespace: kube-system, annotations: {
			updated-by-vpa: '[{"name": "coredns", "requires": {"requests": {"cpu": "7m"}}}]'}}}`
	)
	for _, test := range []struct{ args, spec, live, object, field, want string }{
		{object: coreDNS, field: "spec.replicas", want: "2"},
		{spec: "clusterNetwork: {coreDNSReplicas: 0}", object: coreDNS, field: "spec.replicas", want: "0"},
		{live: scaled, object: coreDNS, field: container + "resources", want: `{"requests":{"cpu":"7m"}}`},
		{
			spec: "componentsOverride: {coreDNS: {resources: {limits: {cpu: 1}}}}", live: scaled,
			object: coreDNS, field: container + "resources", want: `{"limits":{"cpu":"1"},"requests":{"cpu":"50m","memory":"32Mi"}}`,
		},
		{
			args: "-tunneling-agent-ip 100.64.30.10", spec: "componentsOverride: {envoyAgent: {resources: {limits: {cpu: 1}}}}",
			object: "DaemonSet kube-system/envoy-agent", field: "spec.template.spec.containers.1.resources", want: `{"limits":{"cpu":"1"}}`,
		},
		{args: "-overwrite-registry mirror.example.com/k8s", object: coreDNS, field: container + "image", want: `"mirror.example.com/k8s/coredns/coredns:v1.10.1"`},
		{spec: "version: 1.34.1", object: agent, field: container + "image", want: `"registry.k8s.io/kas-network-proxy/proxy-agent:v0.33.1"`},
		{object: agent, field: container + "args.10", want: `"--xfr-channel-size=150"`},
		{
			spec:   "componentsOverride: {konnectivityProxy: {args: [--xfr-channel-size=9]}}",
			object: agent, field: container + "args.10", want: `"--xfr-channel-size=9"`,
		},
		{args: "-opa-integration", object: "ValidatingWebhookConfiguration gatekeeper-validating-webhook-configuration", field: "webhooks.1.timeoutSeconds", want: "1"},
		{args: "-user-cluster-monitoring", spec: "mla: {monitoringReplicas: 5}", object: "Deployment mla-system/mla-monitoring-agent", field: "spec.replicas", want: "5"},
		{
			args: "-tunneling-agent-ip 100.64.30.11 -kas-secure-port 7443", spec: "exposeStrategy: Tunneling", object: "Endpoints default/kubernetes",
			field: "subsets.0", want: `{"addresses":[{"ip":"100.64.30.11"}],"ports":[{"name":"https","port":7443,"protocol":"TCP"}]}`,
		},
		{
			args: "-enable-network-policies", spec: "clusterNetwork: {services: {cidrBlocks: [10.9.8.7/16]}}",
			object: "NetworkPolicy kube-system/kube-dns", field: "spec.egress.1.to.0.ipBlock.cidr", want: `"10.9.0.1/32"`,
		},
		{args: "-cloud-provider-name azure", object: "Secret kube-system/cloud-config-csi", field: "data.config", want: `"cGFzc3dvcmQ6IG9mIHRoZSBjbG91ZA=="`},
	} {
		want, err := wantOf(t, append(configured(t, test.args, test.spec), testenv.Objects(t, test.live)...), test.object)
		must(t, err)
		var value any = want.Object
		for step := range strings.SplitSeq(test.field, ".") {
			if index, err := strconv.Atoi(step); err == nil {
				value = value.([]any)[index]
			} else {
				value = value.(plan.Body)[step]
			}
		}
		if got, _ := json.Marshal(value); string(got) != test.want {
			t.Errorf("with %q and {%s}, %s of %s is %s, want %s", test.args, test.spec, test.field, test.object, got, test.want)
		}
	}
}

func TestAgentsHaveTheTagOfTheController(t *testing.T) {
	commit := strings.Repeat("0a", 20)
	for tag, want := range map[string]string{"v2.30.6": "v2.30.6", commit: commit, "v2.31.0-debug": "v2.31.0", "latest": "v2.31.0"} {
		agent, err := wantOf(t, testenv.Objects(t, ownInstallation(t)+ownController(t, tag)), "DaemonSet kube-system/user-ssh-keys-agent")
		must(t, err)
		if image := valueAt(&agent.Unstructured, "spec.template.spec.containers[0].image"); image != "quay.io/kubermatic/user-ssh-keys-agent:"+want {
			t.Errorf("under a controller with the tag %s, the agent's image is %s", tag, image)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, test := range []struct{ args, spec, live, want string }{
		{args: "-opa-integration=perhaps", want: `-opa-integration cannot be "perhaps"`},
		{args: "-cluster-url=", want: "-cluster-url is missing"},
		{args: "-version=new", want: "-version"},
		{args: "-dns-cluster-ip=ten", want: `-dns-cluster-ip "ten"`},
		{args: "-konnectivity-enabled=false -openvpn-server-port=0", want: "-openvpn-server-port is missing"},
		{args: "-kas-secure-port=8002", want: "port 8002"},
		{args: "-konnectivity-enabled=false -openvpn-server-port=8002 -tunneling-agent-ip=100.64.30.10", want: "port 8002"},
		{args: "-user-cluster-logging -mla-gateway-url=", want: "-mla-gateway-url is missing"},
		{args: "-node-labels=[1]", want: `-node-labels "[1]" is not a JSON map`},
		{args: "-openshift", spec: "version: 4.10.0", want: `spec.version is "4.10.0"`},
		{spec: "clusterNetwork: {services: null}", want: "cidrBlocks is empty"},
		{spec: "clusterNetwork: {services: {cidrBlocks: [wide]}}", want: "cidrBlocks: "},
		{spec: "clusterNetwork: {coreDNSReplicas: 1}, componentsOverride: {coreDNS: {replicas: 3}}", want: "coreDNSReplicas is 1, but"},
		{live: "{kind: Deployment, metadata: {name: coredns, namespace: kube-system, annotations: {updated-by-vpa: '['}}}", want: "annotation updated-by-vpa"},
		{live: "{kind: ConfigMap, metadata: {name: ca-bundle, namespace: cluster-own}}", want: "ca-bundle.pem holds no certificate"},
		{args: "-cloud-provider-name=vsphere", live: "{kind: Secret, metadata: {name: cloud-config-csi, namespace: cluster-own}}", want: "has no key config"},
	} {
		_, err := wantOf(t, append(configured(t, test.args, test.spec), testenv.Objects(t, test.live)...), coreDNS)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %q and {%s}: got the error %v, want %q", test.args, test.spec, err, test.want)
		}
	}
}

var switches = []string{
	"-konnectivity-enabled=false", "-enable-ssh-key-agent=false", "-node-local-dns-cache", "-enable-network-policies",
	"-tunneling-agent-ip=100.64.30.10", "-opa-integration", "-enable-mutation", "-user-cluster-monitoring", "-user-cluster-logging",
	"-ccm-migration", "-nutanix-csi-enabled", "-kubevirt-accelerator-quota",
}

func TestAnySettingsGiveACoherentPlan(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		provider := rapid.SampledFrom(strings.Fields("aws azure digitalocean edge kubevirt nutanix openstack vmwareclouddirector vsphere")).Draw(r, "provider")
		args := append(rapid.SliceOf(rapid.SampledFrom(switches)).Draw(r, "switches"), "-cloud-provider-name="+provider)
		spec := rapid.SampledFrom([]string{"", "disableCsiDriver: true", "kubernetesDashboard: {}"}).Draw(r, "spec")
		wanted, unwanted := planned(t, configured(t, strings.Join(args, " "), "cloud: {providerName: "+provider+"}, "+spec))

		all := slices.Concat(wanted, unwanted)
		for i, name := range all {
			if slices.Contains(all[:i], name) {
				r.Errorf("%s is planned twice", name)
			}
		}
		for i, name := range wanted {
			if namespace := ref(name).Namespace; namespace != "" && !slices.Contains(wanted[:i], "Namespace "+namespace) {
				r.Errorf("%s comes before its namespace", name)
			}
		}
	})
}

func TestUnwantedObjectsAreThoseThatKKPDeletes(t *testing.T) {
	for _, scenario := range scenarios {
		var settings map[string]any
		decodeRecorded(t, scenario+"/settings.yaml", &settings)
		var args []string
		for key, flag := range map[string]string{
			"konnectivity": "konnectivity-enabled", "opaIntegration": "opa-integration", "opaEnableMutation": "enable-mutation",
			"mlaMonitoring": "user-cluster-monitoring", "mlaLogging": "user-cluster-logging",
		} {
			args = append(args, "-"+flag+"="+strconv.FormatBool(settings[key].(bool)))
		}
		objects := ownObjects(t, args...)
		cluster := testenv.Objects(t, strings.ReplaceAll(readRecorded(t, scenario+"/cluster.yaml"), "demo7xk2pq", ownName))
		cluster[0].Object["spec"].(plan.Body)["exposeStrategy"] = "NodePort"
		_, unwanted := planned(t, overlay(objects, cluster))
		wantSameNames(t, scenario, unwanted, slices.Compact(slices.Sorted(strings.SplitSeq(strings.TrimSpace(readRecorded(t, scenario+"/absent.txt")), "\n"))))
	}
}
