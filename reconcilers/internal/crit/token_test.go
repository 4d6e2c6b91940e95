package crit_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleettest"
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
					b.Settle()
					end, err := time.Parse(time.RFC3339, ft.Data(b.User.Get(t, tokenRef(b.setting("w", "bootstrapToken"))), "expiration"))
					ft.Must(t, err)
					return int(end.Sub(start).Minutes())
				}
				ft.Equal(t, "the expiry at minutes 0, 9 and 11", []int{15, 15, 26}, []int{expiry(0), expiry(9), expiry(11)})
				ft.Equal(t, "version", "v1.18.5", b.setting("w", "node.kubernetesVersion"))
				b.Patch(owner, "w", joined, "status")
				ft.Equal(t, "the expiry after the join", 26, expiry(25))
				ft.Equal(t, "requests to the workload cluster then", 0, len(b.ToUser.Requests()))
			})
		}
	}
}

func TestKilledRepairMakesNoSecondToken(t *testing.T) {
	// The token, the document, the data and the status.
	const all = 4
	for writes := range all {
		t.Run(fmt.Sprint("after ", writes), func(t *testing.T) {
			b := runningCluster(t, "v1beta2")
			b.addWorker("w")
			if !b.RepairUntilKilled(writes) {
				t.Fatal("it ended by itself")
			}
			before := b.tokens()
			ft.Equal(t, "what the rerun repairs", all-writes, b.Settle().Summary.Repaired)
			token := b.setting("w", "bootstrapToken")
			ft.Equal(t, "the form of "+token, true, regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`).MatchString(token))
			ft.Equal(t, "tokens", []string{token}, b.tokens())
			ft.Equal(t, "tokens before the rerun", b.tokens()[:min(writes, 1)], before)
		})
	}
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
	ft.Mentions(t, []string{table}, "the token lasts 15 minutes")
	b.User.Delete(t, tokenRef(b.tokens()[0]))
	b.delete("Secret", "w")
	b.Settle()
	ft.Equal(t, "tokens", nil, b.tokens())
	b.ExpectWarnings("TokenMissing/warning")
}

func TestWorkerWithoutCALeavesNoToken(t *testing.T) {
	b := runningCluster(t, "v1beta2")
	b.delete("Secret", "demo-ca")
	b.addWorker("w")
	ft.Mentions(t, ft.Errors(b.Repair()), "CAMissing")
	ft.Equal(t, "writes", nil, b.Writes())
}
