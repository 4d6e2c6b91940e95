// Package sshkeys carries the UserSSHKeys of KKP's master to a cluster's seed,
// and on into the user cluster.
//
// No version guard applies: a revocation must go through.
package sshkeys

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const masterNeeded = "SSH keys are kept on KKP's master, and this is a dedicated seed: the master's kubeconfig is needed to check or revoke them"

// Reconciler is kkp-ssh-keys.
type Reconciler struct {
	api.Target
}

// Name implements plan.Reconciler.
func (Reconciler) Name() string { return api.SSHKeysReconciler }

// Plans implements plan.Reconciler.
func (r Reconciler) Plans(ctx context.Context, _ *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return plan.One(r.plan(ctx, read))
}

func (r Reconciler) plan(ctx context.Context, read plan.Reader) (plan.Plan, error) {
	if hold := r.HoldAll(); hold != "" {
		held := plan.Skipped(hold)
		if hold == r.Cluster.Paused() && !r.Configuration.SSHKeysDisabled() {
			held.Warnings = []report.Warning{{ID: "SSHKeysPaused", Message: "a revoked SSH key keeps working while the cluster is paused; --include-paused revokes it"}}
		}
		return held, nil
	}
	if !r.HasMaster {
		return r.planWithoutMaster(ctx, read)
	}

	var reads parallel.WaitGroup
	machines := sync.OnceValue(func() machineDeployments { return listMachineDeployments(ctx, read) })
	listKeys := sync.OnceValues(func() ([]*plan.Live, error) {
		return read.On(plan.Management).List(ctx, plan.Query{Kind: api.UserSSHKeyKind, Naming: plan.Naming{Field: "spec.clusters", Name: r.Cluster.Name}})
	})
	// What discovery saw starts the reads early. The fresh configuration decides.
	online := r.Cluster.Offline() == ""
	if !r.Configuration.SSHKeysDisabled() {
		reads.Go(func() { _, _ = listKeys() })
		switch {
		case online && read.Mint().Real:
			// A repair learns here, with time left for the seed, that the user cluster hangs.
			reads.Go(func() { machines() })
		case online:
			parallel.Prefetch(func() error { machines(); return nil })
		}
	}
	config, err := r.ReadConfiguration(ctx, read, plan.Management)
	reads.Wait()
	if err != nil {
		return plan.Plan{}, err
	}
	if config.SSHKeysDisabled() {
		return plan.Plan{Stages: []plan.Stage{{Objects: []plan.Object{r.withoutFinalizer()}}}}, nil
	}
	assigned, err := listKeys()
	if err != nil {
		return plan.Plan{}, err
	}

	if r.Cluster.DeletionTimestamp != nil {
		return r.planCleanUp(assigned), nil
	}
	keys := make(map[string][]byte, len(assigned))
	for _, key := range assigned {
		keys[key.GetName()] = []byte(key.Text("spec", "publicKey"))
	}
	p := r.planKeys(keys)
	if online {
		p.Advice = func() []report.Warning { return machines().strayKeys(keys) }
	}
	return p, nil
}

func (r Reconciler) planKeys(keys map[string][]byte) plan.Plan {
	onSeed := keysSecret(r.Cluster.OnSeed(plan.Secret, api.SSHKeysSecret), keys)
	p := plan.Plan{
		Stages: []plan.Stage{
			// KKP would undo a write to the user cluster that the seed does not back.
			{Objects: []plan.Object{onSeed}, Gate: true},
			{Objects: []plan.Object{r.withFinalizer()}},
		},
	}
	r.addUserCluster(&p, keys)
	return p
}

// planWithoutMaster never lists UserSSHKeys. On a seed that list is empty, and
// taking it for the truth would revoke every key.
func (r Reconciler) planWithoutMaster(ctx context.Context, read plan.Reader) (plan.Plan, error) {
	ref := r.Cluster.OnSeed(plan.Secret, api.SSHKeysSecret)
	read.Prefetch(ctx, ref)
	config, err := r.ReadConfiguration(ctx, read, plan.Seed)
	if err != nil {
		return plan.Plan{}, err
	}
	if config.SSHKeysDisabled() {
		return plan.NothingToCheck("SSH keys are disabled in this installation"), nil
	}
	p := plan.Skipped(masterNeeded)
	onSeed, err := read.Get(ctx, ref)
	if onSeed != nil {
		r.addUserCluster(&p, onSeed.SecretData())
	}
	return p, err
}

// addUserCluster wants the Secret that the agent copies to the nodes.
func (r Reconciler) addUserCluster(p *plan.Plan, keys map[string][]byte) {
	if enabled := r.Cluster.Spec.EnableUserSSHKeyAgent; enabled != nil && !*enabled {
		p.Warnings = append(p.Warnings, report.Warning{ID: "SSHAgentOff", Message: "the SSH key agent is off, so a revoked key keeps working on the nodes that have it"})
		return
	}
	secret := keysSecret(plan.Secret.On(plan.User, metav1.NamespaceSystem, api.SSHKeysSecret), keys)
	// KKP leaves the type alone here. We set it all the same, since the server
	// records no later writers on an object in which nobody owns a field.
	secret.Initial = []plan.Path{".type"}
	p.Stages = append(p.Stages, plan.Stage{Objects: []plan.Object{secret}, Skip: r.Cluster.Offline()})
}

// keysSecret holds exactly these keys: any other entry grants access to the nodes.
func keysSecret(ref plan.Ref, keys map[string][]byte) plan.Object {
	body := plan.Body{"type": string(corev1.SecretTypeOpaque), "data": plan.EncodeSecretData(keys)}
	return plan.Object{Ref: ref, Want: plan.Fixed(body), Whole: []plan.Path{".data"}}
}
