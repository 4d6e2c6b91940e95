// Package hive keeps the control-plane certificates of Hive's clusters in shape, on the hub and in the cluster.
package hive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/hive"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/certcheck"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// Name is the reconciler's name.
const Name = "hive-certificates"

const (
	missingSecretRecheck = 2 * time.Minute
	// expiryRecheck lets watch mode notice a certificate that merely ages.
	expiryRecheck = time.Hour
)

// Reconciler runs on the clusters that Hive lists.
type Reconciler struct {
	IncludePaused bool
	// Prune makes the Secrets that a SyncSet stops mapping unwanted.
	Prune bool
	// ExpiryWarning is how long before its end a certificate is warned of.
	// Zero stands for the default.
	ExpiryWarning time.Duration
}

func (Reconciler) Name() string { return Name }

func (r Reconciler) Plans(ctx context.Context, cluster *plan.Cluster, read plan.Reader) ([]plan.Plan, error) {
	return plan.One(r.plan(ctx, cluster, read))
}

func (r Reconciler) plan(ctx context.Context, cluster *plan.Cluster, read plan.Reader) (plan.Plan, error) {
	cd := &api.ClusterDeployment{}
	if err := cluster.Object.Decode(cd); err != nil {
		return plan.Plan{}, err
	}
	switch {
	case !cd.IsActive():
		return plan.Skipped(cluster.Offline), nil
	case cluster.Paused != "" && !r.IncludePaused:
		return plan.Skipped(cluster.Paused), nil
	}
	d, err := newDelivery(cd)
	if err != nil {
		return plan.Plan{}, fmt.Errorf("%s: %w", cluster.Ref, err)
	}
	d.prefetch(ctx, read)
	missing, err := d.readSources(ctx, read)
	if err != nil {
		return plan.Plan{}, err
	}
	stored, err := read.Get(ctx, syncSetRef(cd))
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{Stages: []plan.Stage{{Objects: []plan.Object{conditionObject(cluster.Ref, len(missing) == 0, read.Now())}}}}
	if len(d.entries) == 0 && stored == nil {
		return p, nil
	}

	admin, unusable := d.resolveDomains(ctx, read)
	p.Warnings = d.warnings(admin, read.Now(), cmp.Or(r.ExpiryWarning, certcheck.DefaultNotice))
	undelivered, err := deliveryWarnings(ctx, read, cd, stored)
	p.Warnings, p.Recheck = append(p.Warnings, undelivered...), expiryRecheck
	switch {
	case err != nil:
		return p, err
	case len(missing) > 0:
		p.Stages = append(p.Stages, plan.Stage{Skip: "waiting for " + strings.Join(missing, ", ")})
		p.Warnings = append(p.Warnings, report.Warning{
			ID: "CertificateMissing", Message: "nothing is delivered or checked without " + strings.Join(missing, ", "),
		})
		p.Recheck = missingSecretRecheck
	case unusable != nil:
		p.Stages = append(p.Stages, plan.Stage{Objects: []plan.Object{{Ref: syncSetRef(cd), Want: plan.Failed(unusable)}}})
	default:
		p.Stages = append(p.Stages, r.deliver(ctx, read, cluster, d, stored)...)
	}
	return p, nil
}

// deliver writes the SyncSet first. Were the target to lead, Hive would put the
// old hash back and the API servers would restart twice.
func (r Reconciler) deliver(ctx context.Context, read plan.Reader, cluster *plan.Cluster, d *delivery, stored *plan.Live) []plan.Stage {
	hash := d.hash()
	syncSet := d.syncSetObject(hash)
	if !d.cd.IsFake() && !carriesHash(stored, hash) && !targetHas(ctx, read, cluster, hash) {
		syncSet.Effect = "restarts the API servers once Hive delivers it"
	}
	stages := []plan.Stage{{Gate: true, Objects: []plan.Object{syncSet}}}
	if cluster.Offline != "" {
		return append(stages, plan.Stage{Skip: "target not checked: " + cluster.Offline})
	}
	stages = append(stages, d.targetStages(hash, read.Mint().Real)...)
	if r.Prune {
		stages = append(stages, plan.Stage{Objects: withoutServed(ctx, read, d.leftovers(stored))})
	}
	return stages
}

// withoutServed keeps a repair from deleting a Secret that the API server still
// names, as it does under --ignore. Writing the APIServer leads to a new plan.
func withoutServed(ctx context.Context, read plan.Reader, leftovers []plan.Object) []plan.Object {
	if !read.Mint().Real || len(leftovers) == 0 {
		return leftovers
	}
	server, err := read.Get(ctx, apiServerKind.On(plan.User, "", singleton))
	if err != nil {
		// The APIServer's own stage reports it.
		return nil
	}
	for _, named := range items(server.Field("spec", "servingCerts", "namedCertificates")) {
		served := plan.MapAt(named, "servingCertificate")["name"]
		leftovers = slices.DeleteFunc(leftovers, func(o plan.Object) bool { return o.Name == served })
	}
	return leftovers
}

// targetHas is false when in doubt, so that no restart goes unannounced.
func targetHas(ctx context.Context, read plan.Reader, cluster *plan.Cluster, hash string) bool {
	if cluster.Offline != "" {
		return false
	}
	live, err := read.Get(ctx, kubeAPIServerRef)
	return err == nil && live.Text("spec", "forceRedeploymentReason") == hash
}

func (d *delivery) prefetch(ctx context.Context, read plan.Reader) {
	refs := append(d.sourceRefs(), syncSetRef(d.cd))
	if len(d.entries) > 0 {
		refs = append(refs, d.cd.Beside(api.ClusterSyncKind, d.cd.Name))
		if name := d.cd.Spec.ClusterMetadata.Kubeconfig.Name; name != "" && !d.cd.IsFake() {
			refs = append(refs, d.cd.Beside(plan.Secret, name))
		}
	}
	read.Prefetch(ctx, refs...)
}

// readSources fills in the Secrets that exist and names the others.
func (d *delivery) readSources(ctx context.Context, read plan.Reader) (missing []string, _ error) {
	for _, ref := range d.sourceRefs() {
		source, err := read.Get(ctx, ref)
		switch {
		case err != nil:
			return nil, err
		case source == nil:
			missing = append(missing, ref.String())
		default:
			d.sources = append(d.sources, source)
		}
	}
	return missing, nil
}
