package sshkeys

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var errTooSlow = errors.New("no answer within a third of the cluster's time limit")

var machineDeploymentKind = plan.Kind{APIVersion: "cluster.k8s.io/v1alpha1", Name: "MachineDeployment", Resource: "machinedeployments", Namespaced: true}

// machineDeployments can name keys of their own, which every new node gets.
type machineDeployments struct {
	items []*plan.Live
	err   error
}

// listMachineDeployments gives up early in a repair, so that a user cluster that
// hangs leaves time to revoke a key on its seed.
func listMachineDeployments(ctx context.Context, read plan.Reader) machineDeployments {
	if deadline, ok := ctx.Deadline(); ok && read.Mint().Real {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Until(deadline)/3, errTooSlow)
		defer cancel()
	}
	items, err := read.On(plan.User).List(ctx, plan.Query{Kind: machineDeploymentKind})
	if errors.Is(err, plan.ErrNoAPI) {
		return machineDeployments{}
	}
	return machineDeployments{items, err}
}

// strayKeys warns of each key that is not among the assigned ones.
func (m machineDeployments) strayKeys(assigned map[string][]byte) []report.Warning {
	if m.err != nil {
		return []report.Warning{{ID: "SSHKeysUnchecked", Message: "MachineDeployments were not searched for revoked SSH keys: " + m.err.Error()}}
	}
	if len(m.items) == 0 {
		return nil
	}
	allowed := make(map[string]bool, len(assigned))
	for _, key := range assigned {
		allowed[identity(string(key))] = true
	}
	var warnings []report.Warning
	for _, machines := range m.items {
		keys, _ := machines.Field("spec", "template", "spec", "providerSpec", "value", "sshPublicKeys").([]any)
		for i, item := range keys {
			if key, _ := item.(string); strings.TrimSpace(key) != "" && !allowed[identity(key)] {
				warnings = append(warnings, report.Warning{ID: "SSHKeyInMachineDeployment", Message: fmt.Sprintf(
					"sshPublicKeys[%d] of MachineDeployment %s/%s is not assigned to the cluster, and every new node gets it",
					i, machines.GetNamespace(), machines.GetName())})
			}
		}
	}
	return warnings
}

// identity is a key without its options and comment.
func identity(authorizedKey string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(authorizedKey)) //nolint:dogsled // Only the key counts.
	if err != nil {
		return strings.TrimSpace(authorizedKey)
	}
	return string(key.Marshal())
}
