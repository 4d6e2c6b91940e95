package hive_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck/certtest"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	conditionDrift = "ClusterDeployment demo (status)"
	syncSetDrift   = "SyncSet demo-cp-certs"
	staleOwner     = "[{op: replace, path: /metadata/ownerReferences/0/uid, value: old}]"
)

var (
	hubDrift = []string{conditionDrift, syncSetDrift}
	allDrift = []string{"APIServer cluster", conditionDrift, "KubeAPIServer cluster", "Secret demo-api-cert", syncSetDrift}
)

func TestRenewalIsDeliveredInOrderAndAnnouncesTheRestart(t *testing.T) {
	b := newBed(t)
	b.Settle()
	pair := b.renew(certtest.Request{})
	shown := b.Check()
	ft.Equal(t, "effects", []string{
		"SyncSet: restarts the API servers once Hive delivers it", "KubeAPIServer: restarts the API servers",
	}, ft.Effects(shown))

	b.Open().Repair(t.Context(), reconcilers.RepairOptions{Shown: shown})
	ft.Equal(t, "writes", []string{"PATCH syncsets/demo-cp-certs", "PATCH secrets/demo-api-cert", "PATCH kubeapiservers/cluster"}, b.Writes())
	ft.Equal(t, "the delivered key", pair.Key, ft.Data(b.User.Get(t, delivered), "tls.key"))
}

func TestStates(t *testing.T) {
	annotate := func(annotation string) func(*bed) {
		return func(b *bed) {
			b.Patch(deployment, "demo", "metadata: {annotations: {hive.openshift.io/"+annotation+"}}")
		}
	}
	for name, test := range map[string]struct {
		enter func(*bed)
		phase string
		drift []string
	}{
		"paused":                    {annotate(`reconcile-pause: "1"`), "Paused", nil},
		"a pause that is no bool":   {annotate(`reconcile-pause: "yes"`), "Running", allDrift},
		"delivery paused":           {annotate(`syncset-pause: "true"`), "SyncPaused", hubDrift},
		"relocating, with no value": {annotate(`relocate: ""`), "Relocating", hubDrift},
		"fake":                      {annotate(`fake-cluster: "true"`), "Fake", hubDrift},
		"not installed":             {func(b *bed) { b.Patch(deployment, "demo", "spec: {installed: false}") }, "Installing", nil},
		"waking":                    {func(b *bed) { b.setConditions(`[{type: Hibernating, status: "True"}]`) }, "Hibernating", hubDrift},
		"unreachable from the hub":  {func(b *bed) { b.setConditions(`[{type: Unreachable, status: "True"}]`) }, "Unreachable", allDrift},
		"paused, but included": {func(b *bed) {
			annotate(`reconcile-pause: "true"`)(b)
			b.Options.IncludePaused = true
		}, "Paused", allDrift},
		"deleting": {func(b *bed) {
			b.Patch(deployment, "demo", "metadata: {finalizers: [hive.openshift.io/deprovision]}")
			b.Management.Delete(b.T, b.Ref(deployment, "demo"))
		}, "Deleting", nil},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			test.enter(b)
			r, whole := b.Check(), slices.Equal(test.drift, allDrift)
			ft.Equal(t, "phase", test.phase, r.Clusters[0].Phase)
			ft.Equal(t, "drift", test.drift, ft.Drift(r))
			ft.Equal(t, "whether a skip is shown", !whole, len(ft.Skips(r)) > 0)
			ft.Equal(t, "whether the target is contacted", whole, len(b.ToUser.Requests()) > 0)
			ft.Equal(t, "repairs", len(test.drift), b.Settle().Summary.Repaired)
		})
	}
}

func TestDriftAfterDelivery(t *testing.T) {
	onHub := func(kind, name, patch string) func(*bed) { return func(b *bed) { b.Patch(kind, name, patch) } }
	onTarget := func(ref testenv.Ref, patch string) func(*bed) {
		return func(b *bed) { b.User.Patch(b.T, "kubectl-edit", ref, patch) }
	}
	syncSet := func(patch string) func(*bed) { return onHub("SyncSet", "demo-cp-certs", patch) }
	for name, test := range map[string]struct {
		edit  func(*bed)
		drift string
	}{
		"a field in the SyncSet":    {syncSet("spec: {applyBehavior: CreateOnly}"), syncSetDrift},
		"an empty list there":       {syncSet("spec: {resources: []}"), ""},
		"a label there":             {syncSet("metadata: {labels: {team: a}}"), ""},
		"a stale owner":             {syncSet(staleOwner), syncSetDrift},
		"a second owner":            {syncSet("[{op: add, path: /metadata/ownerReferences/0, value: {apiVersion: v1, kind: ConfigMap, name: a, uid: b}}]"), ""},
		"a deleted SyncSet":         {func(b *bed) { b.Management.Delete(b.T, b.Ref("SyncSet", "demo-cp-certs")) }, syncSetDrift},
		"a label on the source":     {onHub("Secret", "api-cert", "metadata: {labels: {team: a}}"), "Secret demo-api-cert"},
		"an empty annotation on it": {onHub("Secret", "api-cert", "metadata: {annotations: {cert-manager.io/ip-sans: ''}}"), "Secret demo-api-cert"},
		"last-applied on it":        {onHub("Secret", "api-cert", "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}}"), ""},
		"a changed key":             {onTarget(delivered, "stringData: {tls.key: a}"), "Secret demo-api-cert"},
		"an extra key":              {onTarget(delivered, "stringData: {ca.crt: a}"), ""},
		"a foreign certificate":     {onTarget(apiServer, "[{op: add, path: /spec/servingCerts/namedCertificates/-, value: {servingCertificate: {name: a}}}]"), "APIServer cluster"},
		"another APIServer setting": {onTarget(apiServer, "spec: {audit: {profile: None}}"), ""},
		"the condition's wording": {func(b *bed) {
			b.setConditions(`[{type: Ready, status: "True"}, {type: ControlPlaneCertificateNotFound, status: "False", reason: Other}]`)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.Repair()
			test.edit(b)
			r := b.Check()
			ft.Equal(t, "drift", test.drift, strings.Join(ft.Drift(r), ", "))
			ft.Equal(t, "effects", nil, ft.Effects(r))
			b.Settle()
		})
	}
}

func TestNothingIsWrittenPastAFailure(t *testing.T) {
	const condition, syncSet = "PATCH clusterdeployments/demo/status", "PATCH syncsets/demo-cp-certs"
	for name, test := range map[string]struct {
		spoil   func(*bed)
		failure string
		writes  []string
	}{
		"an unknown bundle": {func(b *bed) { b.serve("{default: nope}") }, `names the bundle "nope"`, nil},
		"a quote in a domain": {
			func(b *bed) { b.serve(`{additional: [{name: api, domain: 'a"b'}]}`) }, "has a quote", []string{condition},
		},
		"no kubeconfig": {
			func(b *bed) { b.Management.Delete(b.T, b.Ref("Secret", "admin")) }, "admin is missing", []string{condition},
		},
		"no cluster metadata": {
			func(b *bed) { b.Patch(deployment, "demo", "spec: {clusterMetadata: null}") }, "names no admin kubeconfig", []string{condition},
		},
		"a kubeconfig that reads a file": {func(b *bed) {
			b.setKubeconfig(strings.Replace(b.kubeconfig(b.address(domain)), "token: ", "tokenFile: ", 1))
		}, "names a file", []string{condition, syncSet}},
		"a SyncSet that is not accepted": {func(b *bed) {
			b.ToManagement.Intercept(testenv.Refuse(http.StatusInternalServerError).When(func(r testenv.Request) bool {
				return r.Write() && strings.Contains(r.Path, "syncsets")
			}))
		}, "SyncSet", []string{condition, syncSet}},
		"no APIServer": {
			func(b *bed) { b.User.Delete(b.T, apiServer) }, "not ours to create", []string{condition, syncSet, "PATCH secrets/demo-api-cert"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			test.spoil(b)
			ft.Mentions(t, ft.Errors(b.Repair()), test.failure)
			ft.Equal(t, "writes", test.writes, slices.Compact(b.Writes()))
		})
	}
}

func TestSecretOfAnotherTypeIsReportedAndKept(t *testing.T) {
	b := newBed(t)
	b.User.Create(t, "kubectl-create",
		"{apiVersion: v1, kind: Secret, metadata: {name: demo-api-cert, namespace: openshift-config}, type: example.com/other}")
	b.Options.Recreate = true
	ft.Equal(t, "drift left", []string{"APIServer cluster", "KubeAPIServer cluster", "Secret demo-api-cert"}, ft.Drift(b.Repair()))
	ft.Equal(t, "writes to the target", 0, len(b.ToUser.Writes()))
}

func TestMissingSecretLeavesTheSyncSetAlone(t *testing.T) {
	b := newBed(t)
	b.Settle()
	b.renew(certtest.Request{})
	b.serve("{additional: [{name: other, domain: a.example.com}]}")
	ft.Mentions(t, ft.Skips(b.Repair()), "other-cert")
	ft.Equal(t, "writes", []string{"PATCH clusterdeployments/demo/status"}, b.Writes())
	conditions := ft.Field(b.Get(deployment, "demo"), "status.conditions").([]any)
	if c := conditions[0]; ft.Field(c, "status") != "True" || ft.Field(c, "lastProbeTime") == nil || ft.Field(c, "lastTransitionTime") == nil {
		t.Errorf("the condition is %v", c)
	}
}

func TestConditionThatAnotherControllerJustWroteSurvives(t *testing.T) {
	b := newBed(t)
	b.ToManagement.Intercept(testenv.Before(func(testenv.Request) {
		b.setConditions(`[{type: Ready, status: "True"}]`)
	}).Times(1).When(testenv.Request.Write))
	b.Settle()
	ft.Equal(t, "conditions", 2, len(b.conditions("demo")))
}

func TestLaterRenewalThatAnotherRunDeliveredStays(t *testing.T) {
	for _, path := range []string{"/secrets/", "/kubeapiservers/"} {
		t.Run(path, func(t *testing.T) {
			b := newBed(t)
			b.Repair()
			b.renew(certtest.Request{})
			b.ToUser.Intercept(testenv.Before(func(testenv.Request) {
				b.renew(certtest.Request{})
				b.Repair()
			}).Times(1).When(func(r testenv.Request) bool { return r.Write() && strings.Contains(r.Path, path) }))
			ft.Equal(t, "errors", nil, ft.Errors(b.Repair()))
			ft.Equal(t, "drift", nil, ft.Drift(b.Check()))
			ft.Equal(t, "restarts, with that of the first delivery", 2, b.User.Get(t, kubeAPIServer).GetGeneration()-1)
		})
	}
}

func TestPruneDeletesDroppedSecretsLast(t *testing.T) {
	for _, prune := range []bool{false, true} {
		t.Run(fmt.Sprint("prune ", prune), func(t *testing.T) {
			b := newBed(t)
			b.Settle()
			b.serve("{default: null}")
			b.Options.Prune = prune
			want := []string{"PATCH syncsets/demo-cp-certs", "PATCH apiservers/cluster", "PATCH kubeapiservers/cluster"}
			if prune {
				want = append(want, "DELETE secrets/demo-api-cert")
			}
			ft.Equal(t, "repairs", len(want), b.Repair().Summary.Repaired)
			ft.Equal(t, "writes", want, b.Writes())
		})
	}
}

func TestPruneKeepsASecretThatIsStillServed(t *testing.T) {
	b := newBed(t)
	b.Settle()
	b.serve("{default: null}")
	b.Options.Prune, b.Options.Ignore = true, []string{"APIServer:.spec.servingCerts"}
	ft.Equal(t, "errors", nil, ft.Errors(b.Repair()))
	ft.Equal(t, "writes", []string{"PATCH syncsets/demo-cp-certs", "PATCH kubeapiservers/cluster"}, b.Writes())
}

func TestEachURLBacksUpTheOther(t *testing.T) {
	for _, active := range []string{"True", "False"} {
		t.Run("override active "+active, func(t *testing.T) {
			b := newBed(t)
			var tried atomic.Bool
			dead := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				tried.Store(true)
				panic(http.ErrAbortHandler)
			}))
			defer dead.Close()
			initial, override := dead.URL, b.address("private.example.com")
			if active == "True" {
				initial, override = override, initial
			}
			b.setKubeconfig(b.kubeconfig(initial))
			b.Patch(deployment, "demo", fmt.Sprintf("spec: {controlPlaneConfig: {apiURLOverride: %q}}", override))
			b.setConditions(fmt.Sprintf("[{type: ActiveAPIURLOverride, status: %q}]", active))
			b.Settle()
			ft.Equal(t, "whether the chosen URL was tried", true, tried.Load())
			named := ft.Field(b.User.Get(t, apiServer), "spec.servingCerts.namedCertificates").([]any)
			ft.Equal[any](t, "the default domain", []any{parseURL(t, initial).Hostname()}, ft.Field(named[0], "names"))
		})
	}
}

func TestUnreachableTargetShowsWhatHiveSays(t *testing.T) {
	b := newBed(t)
	b.setConditions(`[{type: Unreachable, status: "True", message: the VPN is down}]`)
	b.ToUser.Intercept(testenv.Drop())
	r := b.Repair()
	ft.Mentions(t, ft.Errors(r), "the VPN is down")
	ft.Equal(t, "state", report.ClusterUnreachable, r.Clusters[0].State)
	ft.Equal(t, "repairs on the hub", len(hubDrift), r.Summary.Repaired)
}

func TestKilledRepairRestartsTheAPIServersOnce(t *testing.T) {
	b := newBed(t)
	ft.Equal(t, "writes", len(allDrift), b.RepairOneWriteAtATime(func() {}))
	ft.Equal(t, "the drift left", nil, ft.Drift(b.Check()))
	ft.Equal(t, "changes of the SyncSet", 0, b.Get("SyncSet", "demo-cp-certs").GetGeneration()-1)
	ft.Equal(t, "restarts", 1, b.User.Get(t, kubeAPIServer).GetGeneration()-1)
}

func TestNoOutputHoldsAKey(t *testing.T) {
	b := newBed(t)
	old := b.renew(certtest.Request{})
	b.Settle()
	// Hive's client-side apply leaves a copy of the data in an annotation.
	applied, err := json.Marshal(b.User.Get(t, delivered))
	ft.Must(t, err)
	annotate := fmt.Sprintf("metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: %q}}", applied)
	b.User.Patch(t, "hive6-clustersync", delivered, annotate)
	b.Patch("Secret", "api-cert", annotate)
	b.reportDelivery(1, "Failure", "error when applying patch: "+string(applied))
	renewed := b.renew(certtest.Request{})

	ft.ExpectHidden(t, b.Outputs(), old.Key, renewed.Key, b.ToUser.Token)
	ft.Equal(t, "the drift left", nil, ft.Drift(b.Check()))
}

func TestRolesSuffice(t *testing.T) {
	b := newBed(t)
	b.UseRoles("hive", "usercluster-hive-read")
	r := b.Check()
	ft.Equal(t, "errors", nil, ft.Errors(r))
	ft.Equal(t, "drift", allDrift, ft.Drift(r))

	b.UseRoles("hive", "usercluster-hive-read", "usercluster-hive-write")
	b.Settle()
	b.reportDelivery(1, "Success", "")
	b.renew(certtest.Request{})
	b.Patch("SyncSet", "demo-cp-certs", staleOwner)
	ft.Equal(t, "warnings", []string{"DeliveryPending"}, ft.Warnings(b.Settle()))
}

func TestWatchUnderTheRolesDeliversARenewal(t *testing.T) {
	b := newBed(t)
	b.UseRoles("hive", "usercluster-hive-read", "usercluster-hive-write")
	b.Watch("clusterdeployments", "syncsets", "clustersyncs", "secrets")
	pair := b.renew(certtest.Request{})
	b.Await("the new key", func() bool { return ft.Data(b.User.Get(t, delivered), "tls.key") == pair.Key })
	b.Management.Delete(t, b.Ref("SyncSet", "demo-cp-certs"))
	b.Await("a new SyncSet", func() bool { return b.Get("SyncSet", "demo-cp-certs") != nil })
}
