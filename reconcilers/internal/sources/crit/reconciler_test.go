package crit_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck/certtest"
)

func TestOneConfigHoldsUpNoOther(t *testing.T) {
	deleting := func(kind string) func(*bed) {
		return func(b *bed) {
			b.Patch(kind, "odd", "metadata: {finalizers: [example.com/keep]}")
			b.delete(kind, "odd")
		}
	}
	document := func(text string) func(*bed) {
		return func(b *bed) { b.Patch(critConfig, "odd", fmt.Sprintf("spec: {config: %q}", text)) }
	}
	for name, test := range map[string]struct {
		spoil         func(*bed)
		skip, failure string
	}{
		"no owner":         {spoil: func(b *bed) { b.Patch(critConfig, "odd", "metadata: {ownerReferences: null}") }, skip: "to own it"},
		"paused":           {spoil: func(b *bed) { b.Patch(critConfig, "odd", `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`) }, skip: "is paused"},
		"config deleting":  {spoil: deleting(critConfig), skip: "being deleted"},
		"machine deleting": {spoil: deleting("Machine"), skip: "being deleted"},
		"a foreign Secret": {spoil: func(b *bed) { b.Load(ft.Secret("odd", "", "")) }, failure: "is not bootstrap data"},
		"an old document":  {spoil: document("apiVersion: crit.criticalstack.com/v1alpha1\nkind: ControlPlaneConfiguration"), failure: "use crit.sh/v1alpha2"},
		"broken YAML":      {spoil: document("a: [\n"), failure: "not valid YAML: line 1"},
	} {
		t.Run(name, func(t *testing.T) {
			b := runningCluster(t, "v1beta2")
			b.addControlPlane("odd", "sound")
			test.spoil(b)
			r := b.Repair()
			ft.Mentions(t, append(ft.Skips(r), ft.Errors(r)...), test.skip+test.failure)
			ft.Equal(t, "whether it fails", test.failure != "", r.Summary.Errors > 0)
			ft.Equal(t, "writes", []string{"PATCH critconfigs/sound", "POST secrets", "PATCH critconfigs/sound/status"}, b.Writes())
		})
	}
}

func TestStoredDataIsNeverRewritten(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	b.Settle()
	b.Patch(critConfig, "cp-0", "spec: {preCritCommands: [later]}")
	b.Patch("Machine", "cp-0", "spec: {version: v1.19.0}")
	ft.Equal(t, "repairs", 0, b.Settle().Summary.Repaired)

	b.Patch(critConfig, "cp-0", "status: {dataSecretName: elsewhere}", "status")
	ft.Equal(t, "repairs once it is gone", 1, b.Settle().Summary.Repaired)
	ft.Mentions(t, []string{ft.Data(b.Get("Secret", "elsewhere"), "value")}, `- "later"`)
}

func TestEditDuringTheRepairIsKept(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		b.extendDocument("cp-0", "podSubnet: 10.1.0.0/16\n")
	}).Times(1).When(testenv.Request.Write))
	b.Settle()
	ft.Equal(t, "subnets", "10.1.0.0/16 10.96.0.0/12", b.setting("cp-0", "podSubnet")+" "+b.setting("cp-0", "serviceSubnet"))
}

func TestRepairGoesOnWhereAnotherProcessStopped(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	// The other writes the document after this repair has planned, and before it writes.
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) { b.RepairUntilKilled(1) }).Times(1).When(func(r testenv.Request) bool {
		return r.DryRun() && strings.HasSuffix(r.Path, "/cp-0")
	}))
	ft.Equal(t, "repairs", 2, b.Settle().Summary.Repaired)
}

func TestClustersOfOneNamespaceShareItsListsButWriteByTheirOwn(t *testing.T) {
	const others = 12
	b := newCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	for i := range others {
		b.Load(fmt.Sprintf("{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: before-demo-%d}, spec: {paused: false}}", i))
	}
	b.Options.Concurrency = 1
	// Once the others have read the lists, the machine turns out to have joined, so the cluster has had CAs.
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		b.Patch("Machine", "cp-0", "status: {nodeRef: {name: cp-0}}", "status")
	}).Times(1).When(func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/clusters/demo") }))
	b.Repair()
	ft.Equal(t, "writes", nil, b.Writes())
	lists := slices.DeleteFunc(b.ToManagement.Requests(), func(r testenv.Request) bool { return !strings.HasSuffix(r.Path, b.Namespace+"/machines") })
	ft.Equal(t, "lists: the first cluster's, the shared one, and the one before a write", 3, len(lists))
}

func TestDryRunStoresNothing(t *testing.T) {
	b := newCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	r := b.Open().Repair(t.Context(), reconcilers.RepairOptions{DryRun: true})
	ft.Equal(t, "errors", nil, ft.Errors(r))
	ft.Equal(t, "drift", []string{
		"CritConfig cp-0", "CritConfig cp-0 (status)", "Secret cp-0",
		"Secret demo-auth-proxy", "Secret demo-ca", "Secret demo-etcd", "Secret demo-proxy", "Secret demo-sa",
	}, ft.Drift(r))
	ft.Equal(t, "writes", nil, b.Writes())
}

func TestWarnings(t *testing.T) {
	replaceCA := func(r certtest.Request, key string) func(*bed) {
		return func(b *bed) {
			pair := certtest.Issue(b.T, r)
			b.Patch("Secret", "demo-ca", fmt.Sprintf("stringData: {tls.crt: %q, %s: %q}", pair.Cert, key, pair.Key))
		}
	}
	command := func(line string) func(*bed) {
		return func(b *bed) { b.Patch(critConfig, "cp-0", fmt.Sprintf("spec: {postCritCommands: [%q]}", line)) }
	}
	const day = certtest.Day
	tests := map[string]struct {
		cause func(*bed)
		want  string
	}{
		"none":          {func(*bed) {}, ""},
		"a lost CA":     {func(b *bed) { b.delete("Secret", "demo-ca") }, "CAMissing/error"},
		"not PEM":       {func(b *bed) { b.Patch("Secret", "demo-sa", "stringData: {tls.crt: text}") }, "CertificateUnreadable/error"},
		"another key":   {replaceCA(certtest.Request{}, "unused"), "KeyMismatch/error"},
		"expired":       {replaceCA(certtest.Request{From: -2 * day, Until: -day}, "tls.key"), "CertificateExpired/error"},
		"expiring":      {replaceCA(certtest.Request{From: -999 * day, Until: day}, "tls.key"), "CertificateExpiring/warning"},
		"shell braces":  {command("echo ${#a[@]}"), "JinjaSyntax/warning"},
		"another range": {func(b *bed) { b.extendDocument("cp-0", "serviceSubnet: 10.1.0.0/16\n") }, "NetworkDiffersFromCluster/warning"},
		"two ranges": {func(b *bed) {
			b.Patch(clusterKind, "demo", "spec: {clusterNetwork: {services: {cidrBlocks: [10.96.0.0/12, 'fd00::/108']}}}")
		}, "MultipleCIDRBlocks/warning"},
		"a config that owns a CA": {func(b *bed) {
			b.Patch("Secret", "demo-ca", "metadata: {ownerReferences: [{apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2, kind: CritConfig, name: cp-0, uid: a}]}")
		}, "CAOwnedByMachineConfig/warning"},
	}
	// Each case is a cluster, so that one diff shows them all.
	beds := map[string]*bed{}
	for name, test := range tests {
		beds[name] = runningCluster(t, "v1beta2")
		beds[name].addControlPlane("cp-0")
		test.cause(beds[name])
	}
	shown := beds["none"].ShownWarnings()
	for name, test := range tests {
		ft.Equal(t, name, strings.Fields(test.want), shown[beds[name].Namespace])
	}
}

func TestContractLabels(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	b.labelCRD("v1alpha3: v1alpha2")
	b.ExpectWarnings("ContractLabelMissing/warning")
	b.labelCRD("v1beta1: v1alpha1_v1alpha2")
	ft.Equal(t, "under a label that lists two versions", nil, ft.Warnings(b.Check()))
	b.labelCRD("v1beta2: v1alpha2")
	ft.Equal(t, "under a contract that the CRD breaks", []string{"ContractLabelMissing"}, ft.Warnings(b.Check()))
}

func TestNewerDoneFlagIsSetWhereTheSchemaHasIt(t *testing.T) {
	b := runningCluster(t, "v1beta1")
	b.addControlPlane("cp-0")
	b.Settle()
	crd, path := testenv.Ref{Kind: "CustomResourceDefinition", Name: configCRD}, "/spec/versions/0/schema"
	original, err := json.Marshal(ft.Field(ft.Field(b.Management.Get(t, crd), "spec.versions").([]any)[0], "schema"))
	ft.Must(t, err)
	defer b.Management.Patch(t, "installer", crd, fmt.Sprintf("[{op: replace, path: %s, value: %s}]", path, original))
	b.Management.Patch(t, "installer", crd, "[{op: replace, path: "+path+`, value: {openAPIV3Schema: {type: object, properties: {
  spec: {type: object, x-kubernetes-preserve-unknown-fields: true},
  status: {type: object, properties: {ready: {type: boolean}, dataSecretName: {type: string},
    initialization: {type: object, properties: {dataSecretCreated: {type: boolean}}}}}}}}}]`)
	b.labelCRD("v1beta2: v1alpha2")
	// The server publishes a schema a moment after it takes it.
	testenv.Eventually(t, func() error {
		r := b.Repair()
		if ft.Field(b.Get(critConfig, "cp-0"), "status.initialization.dataSecretCreated") != true {
			return fmt.Errorf("the flag is not set: %+v", r)
		}
		return nil
	})
	ft.Equal(t, "warnings", nil, ft.Warnings(b.Settle()))
}

func TestNoOutputHoldsASecret(t *testing.T) {
	const passwd, content = "$6$salt$JyEvbKqXvHqAhdm0Zr1T", "registry password Yq3ZtrW8sLkP0vBn"
	b := runningCluster(t, "v1beta2")
	b.addControlPlane("cp-0")
	for _, name := range []string{"new", "own", "broken"} {
		b.addWorker(name)
	}
	b.extendDocument("own", "bootstrapToken: "+ownToken+"\n")
	b.extendDocument("broken", "bootstrapToken: !!int "+ownToken+"\n")
	for _, name := range []string{"cp-0", "own"} {
		b.Patch(critConfig, name, fmt.Sprintf("spec: {users: [{name: ops, passwd: %q}], files: [{path: /a, content: %q}]}", passwd, content))
		applied, err := json.Marshal(b.Get(critConfig, name))
		ft.Must(t, err)
		b.Patch(critConfig, name, fmt.Sprintf(
			"metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: %[1]q, cluster.x-k8s.io/conversion-data: %[1]q}}", applied))
	}

	printed := b.Outputs()
	_, issued, _ := strings.Cut(b.setting("new", "bootstrapToken"), ".")
	ft.ExpectHidden(t, printed, passwd, content, ownToken, issued, b.ToUser.Token,
		ft.Data(b.Get("Secret", "demo-ca"), "tls.key"), ft.Data(b.Get("Secret", "cp-0"), "value"))
}

func TestRolesSuffice(t *testing.T) {
	for version := range apis {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			b := runningCluster(t, version)
			b.addControlPlane("cp-0")
			b.addOwnerAndConfig(b.poolGroup, "MachinePool", "pool", "", "{clusterName: demo}", "WorkerConfiguration")
			b.labelCRD("v1alpha3: v1alpha2")
			b.UseRoles("cluster-api", "usercluster-cluster-api-read")
			r := b.Check()
			ft.Equal(t, "errors", nil, ft.Errors(r))
			ft.Equal(t, "drifted", 7, r.Summary.Drifted)
			ft.Equal(t, "whether the CRD lacks a label", version != "v1alpha3", r.Summary.Warnings == 1)

			b.UseRoles("cluster-api", "usercluster-cluster-api-read", "usercluster-cluster-api-write")
			ft.Equal(t, "repairs", 7, b.Settle().Summary.Repaired)
		})
	}
}

func TestWatchUnderTheRolesBootstrapsACluster(t *testing.T) {
	b := newCluster(t, "v1beta2")
	b.addKeys()
	b.addOwnerAndConfig(b.poolGroup, "MachinePool", "pool", "", "{clusterName: demo}", "WorkerConfiguration")
	b.UseRoles("cluster-api", "usercluster-cluster-api-read", "usercluster-cluster-api-write")
	b.Watch("clusters", "machines", "machinepools", "critconfigs", "secrets", "customresourcedefinitions")
	awaitReady := func(name string) {
		b.Await(name+" being ready", func() bool { return ft.Field(b.Get(critConfig, name), "status.ready") == true })
	}
	b.addControlPlane("cp-0")
	awaitReady("cp-0")
	ft.Equal(t, "tokens before there is a control plane", nil, b.tokens())
	b.addKubeconfig()
	b.initialize()
	awaitReady("pool")
	ft.Equal(t, "tokens", []string{b.setting("pool", "bootstrapToken")}, b.tokens())
}
