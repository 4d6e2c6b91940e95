package crit_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

const ownToken = "abcdef.0123456789abcdef"

func (b *bed) at(now time.Time) { b.Options.Now = func() time.Time { return now } }

func TestTokenLivesUntilTheNodeJoins(t *testing.T) {
	for version := range apis {
		for _, owner := range []string{"Machine", "MachinePool"} {
			t.Run(version+" "+owner, func(t *testing.T) {
				b, joined := runningCluster(t, version), "status: {nodeRef: {name: a}}"
				if owner == "Machine" {
					b.addWorker("w")
				} else {
					spec := "{clusterName: demo, replicas: 2, template: {spec: " + b.machineSpec("w") + "}}"
					b.addOwnerAndConfig(b.poolGroup, owner, "w", "", spec, "WorkerConfiguration")
					b.Patch(owner, "w", "status: {nodeRefs: [{name: a}]}", "status")
					joined = "status: {nodeRefs: [{name: a}, {name: b}]}"
				}
				start := time.Now().Truncate(time.Second)
				expiry := func(minute int) int {
					b.at(start.Add(time.Duration(minute) * time.Minute))
					ft.Equal(t, "errors", nil, ft.Errors(b.Repair()))
					end, err := time.Parse(time.RFC3339, ft.Data(b.User.Get(t, tokenRef(b.setting("w", "bootstrapToken"))), "expiration"))
					ft.Must(t, err)
					return int(end.Sub(start).Minutes())
				}
				ft.Equal(t, "the expiry at minutes 0 and 9", []int{15, 15}, []int{expiry(0), expiry(9)})
				ft.Equal(t, "the writes at minute 9", nil, b.Writes())
				ft.Equal(t, "the expiry at minute 11", 26, expiry(11))
				ft.Equal(t, "version", "v1.18.5", b.setting("w", "node.kubernetesVersion"))
				b.Patch(owner, "w", joined, "status")
				ft.Equal(t, "the expiry after the join", 26, expiry(25))
				ft.Equal(t, "requests to the workload cluster then", 0, len(b.ToUser.Requests()))
			})
		}
	}
}

func TestKilledRepairMakesNoSecondToken(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addWorker("w")
	var seen []string
	writes := b.RepairOneWriteAtATime(func() { seen = append(seen, b.tokens()...) })
	ft.Equal(t, "writes for the token, the document, the data and the status", 4, writes)
	token := b.setting("w", "bootstrapToken")
	ft.Equal(t, "the form of "+token, true, regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`).MatchString(token))
	ft.Equal(t, "the tokens after each write", slices.Repeat([]string{token}, writes), append(seen, b.tokens()...))
	ft.Equal[any](t, "whether it is ready", true, ft.Field(b.Get(critConfig, "w"), "status.ready"))
}

func TestConfirmedPlanShowsAllThatARestoredWorkerNeeds(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addWorker("w")
	b.Patch("Machine", "w", "spec: {bootstrap: {dataSecretName: moved}}")
	shown := b.Check()
	r := b.Open().Repair(t.Context(), reconcilers.RepairOptions{Shown: shown})
	ft.Equal(t, "what is left", nil, append(ft.Errors(r), ft.Drift(r)...))
	ft.Equal(t, "objects shown and repaired", []int{4, 4}, []int{shown.Summary.Drifted, r.Summary.Repaired})
	ft.Equal(t, "tokens", []string{b.setting("moved", "bootstrapToken")}, b.tokens())
}

func TestUsersOwnTokenIsLeftAlone(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.User.Create(t, "kubectl", `{apiVersion: v1, kind: Secret, metadata: {name: bootstrap-token-abcdef, namespace: kube-system},
  stringData: {token-id: abcdef, token-secret: 0123456789abcdef}}`)
	for _, name := range []string{"w-0", "w-1"} {
		b.addWorker(name)
		b.extendDocument(name, "bootstrapToken: "+ownToken+"\n")
	}
	ft.Equal(t, "warnings", nil, ft.Warnings(b.Repair()))
	ft.Equal(t, "writes to the workload cluster", 0, len(b.ToUser.Writes()))
	ft.Equal(t, "the node's token", ownToken, b.setting("w-1", "bootstrapToken"))

	b.delete("Secret", "demo-kubeconfig")
	ft.Equal(t, "skips without a kubeconfig", 2, len(ft.Skips(b.Settle())))
}

func TestRevokedTokenIsNotBroughtBack(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addWorker("w")
	table, _ := b.Run("reconcile", "--yes")
	ft.Mentions(t, []string{table}, "the repair makes the token last 15 minutes")
	b.User.Delete(t, tokenRef(b.tokens()[0]))
	b.delete("Secret", "w")
	b.Settle()
	ft.Equal(t, "tokens", nil, b.tokens())
	b.ExpectWarnings("TokenMissing/warning")
}

func TestUnreachableWorkloadClusterIsNamedAndHoldsUpOnlyWorkers(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.addWorker("w")
	b.addControlPlane("cp-0")
	b.ToUser.Intercept(testenv.Drop())
	r := b.Repair()
	failures := strings.Join(ft.Errors(r), "\n")
	for _, text := range []string{"on the user cluster", "/w: it needs a token"} {
		ft.Mentions(t, []string{failures}, text)
	}
	ft.Equal(t, "writes", []string{"PATCH critconfigs/cp-0", "POST secrets", "PATCH critconfigs/cp-0/status"}, b.Writes())
}

func TestWorkerWithoutCALeavesNoToken(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.delete("Secret", "demo-ca")
	b.addWorker("w")
	ft.Mentions(t, ft.Errors(b.Repair()), "CAMissing")
	ft.Equal(t, "writes", nil, b.Writes())
}
