package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	pollInterval = 50 * time.Millisecond
	// establishTimeout is how long a new CRD may take to be served. With
	// several API servers, that is 5 s by design.
	establishTimeout = 20 * time.Second
)

func (it *item) write(dryRun bool) kube.Write {
	return kube.Write{Kind: it.Kind, Name: it.name(), Status: it.Status, Manager: it.job.manager(), DryRun: dryRun, Strict: it.job.plan.Strict}
}

// write carries out an item's action. It fails with errStale if the object is
// no longer as it was read.
func (p *pass) write(ctx context.Context, it *item) error {
	dryRun := p.Mode == DryRun
	client, err := it.server.Client(ctx)
	if err != nil {
		return err
	}
	var c *comparison
	if it.Intent != plan.Absent {
		if c, err = p.compare(ctx, it, it.live, plan.Minter{Real: !dryRun}); err != nil {
			return err
		}
		it.sent = c.want
	}

	var result *kube.Object
	switch it.row.Action {
	case report.ActionCreate:
		result, err = p.create(ctx, client, it, compare.Creation(c.want), dryRun)
	case report.ActionUpdate:
		result, err = p.patch(ctx, it, c, dryRun)
	case report.ActionRecreate:
		result, err = p.recreate(ctx, client, it, c, dryRun)
	case report.ActionDelete:
		err = client.Delete(ctx, it.write(dryRun), it.live)
	}
	if isStale(err) || it.live != nil && isGone(err, it.Name) {
		return errStale
	}
	if err == nil && !dryRun {
		it.before, it.live, it.unserved = it.live, result, false
		it.server.Wrote(it.Kind, it.name(), result)
	}
	return err
}

// isGone tells the object's absence from that of its namespace.
func isGone(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

func (p *pass) patch(ctx context.Context, it *item, c *comparison, dryRun bool) (*kube.Object, error) {
	client, err := it.server.Client(ctx)
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, it.write(dryRun), it.live, compare.MergePatch(c.live, c.target))
}

// create waits for the CRD that this pass has just written, and in a dry run
// allows for a CRD or namespace that was not really created.
func (p *pass) create(ctx context.Context, client *kube.Client, it *item, body plan.Body, dryRun bool) (*kube.Object, error) {
	result, err := createOnce(ctx, client, it, body, dryRun)
	unserved := errors.Is(err, plan.ErrNoAPI) && it.follows(plan.CustomResourceDefinition, it.Kind.Resource+"."+it.Kind.Group())
	switch {
	case dryRun && (unserved || isGone(err, it.Namespace) && it.follows(plan.Namespace, it.Namespace)):
		it.row.Unconfirmed, it.row.Message = true, "the server cannot try it before its namespace or CRD exists"
		return nil, nil
	case unserved:
		// On a timeout, the last attempt's error says more.
		_ = wait.PollUntilContextTimeout(ctx, pollInterval, establishTimeout, false, func(context.Context) (bool, error) {
			result, err = createOnce(ctx, client, it, body, false)
			return !errors.Is(err, plan.ErrNoAPI), nil
		})
	}
	return result, err
}

// follows reports whether the item's plan also wants a cluster-scoped object to exist.
func (it *item) follows(kind plan.Kind, name string) bool {
	other := it.job.items[identify(kind.On(it.Server, "", name), false)]
	return other != nil && other.Intent != plan.Absent
}

// createOnce prefers apply, which records us as the owner of exactly what we
// sent, and is the only way that a role limited to some names can create.
func createOnce(ctx context.Context, client *kube.Client, it *item, body plan.Body, dryRun bool) (*kube.Object, error) {
	if it.Intent == plan.Own {
		result, err := client.Apply(ctx, it.write(dryRun), body)
		// Apply is stricter than the API: it refuses a repeated env name, for one.
		untyped := err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
		if !untyped && !apierrors.IsForbidden(err) {
			return result, err
		}
	}
	return client.Create(ctx, it.write(dryRun), body)
}

// immutability lists how the server says that a field cannot be changed.
var immutability = []string{
	"immutable", "cannot change roleRef", "may not change once set", "may not be changed",
	"updates to statefulset spec for fields other than", "pod updates may not change fields other than",
	"updates to parameters are forbidden", "updates to provisioner are forbidden", "updates to reclaimPolicy are forbidden",
}

// isImmutable asks for exact evidence, since it can lead to a deletion.
func isImmutable(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return false
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		// An invalid value is quoted first, and may hold any word.
		reason := cause.Message
		if strings.HasPrefix(reason, "Invalid value") {
			reason = reason[strings.LastIndex(reason, ": ")+1:]
		}
		if cause.Field != "" && slices.ContainsFunc(immutability, func(phrase string) bool { return strings.Contains(reason, phrase) }) {
			return true
		}
	}
	return false
}
