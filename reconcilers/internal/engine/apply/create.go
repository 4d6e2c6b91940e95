package apply

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	pollInterval = 50 * time.Millisecond
	// schemaLag is how long a server may still validate by a CRD's former schema.
	schemaLag = 3 * time.Second
)

// noVersion is a resourceVersion that no object has. The server ignores it in an apply that creates,
// and answers with a conflict if somebody else has just created the object, which an undo must not delete.
const noVersion = "1"

// errUntried is how a dry run of a creation ends that the server cannot judge yet.
var errUntried = errors.New("the object's namespace or CRD does not exist yet")

func (a *action) create(ctx context.Context) error {
	file, err := a.unfinished(ctx)
	if err != nil {
		return err
	} else if file == nil {
		return a.createAs(ctx, compare.Creation(a.Object, a.Want))
	}
	body, err := a.resume(file)
	if err == nil {
		err = a.createAs(ctx, body)
	}
	if err == nil && !a.DryRun {
		file.Remove()
	}
	return naming(file, err)
}

func (a *action) createAs(ctx context.Context, body plan.Body) error {
	body = a.marked(body)
	return a.mutate(ctx, Mutation{Verb: report.ActionCreate, Desired: body}, func() (*plan.Live, error) {
		return a.underNewSchema(ctx, func() (*plan.Live, error) { return a.createWhenServed(ctx, body) })
	})
}

// createWhenServed waits for a CRD that the plan has just written. A busy or
// replicated server can take long to serve it, so only the cluster's time limit ends the wait.
func (a *action) createWhenServed(ctx context.Context, body plan.Body) (*plan.Live, error) {
	for pause := pollInterval; ; pause = min(2*pause, 10*pollInterval) {
		created, err := a.createOnce(ctx, body, true)
		unserved := errors.Is(err, plan.ErrNoAPI) && a.Neighbours.WantsDefinition
		if a.DryRun && (unserved || isGone(err, a.Namespace) && a.Neighbours.WantsNamespace) {
			return nil, errUntried
		}
		if !unserved || !a.willBeServed(ctx) {
			return created, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("its CRD is not established, and %w", context.Cause(ctx))
		}
	}
}

// willBeServed says yes if the CRD cannot be read, since waiting does no harm.
func (a *action) willBeServed(ctx context.Context) bool {
	ref := kinds.DefinitionOf(a.Ref)
	crd, err := a.client.Get(ctx, ref.Kind, kube.Name{Name: ref.Name})
	return err != nil || kinds.WillServe(crd, path.Base(a.Kind.APIVersion))
}

// createOnce prefers apply, which records us as the owner of exactly what we
// sent, and is the only way that a role limited to some names can create. Without
// exclusive it may be repeated, and also succeeds on an object that exists.
func (a *action) createOnce(ctx context.Context, body plan.Body, exclusive bool) (*plan.Live, error) {
	if a.Intent == plan.Own {
		applied := a.tracked(body)
		if exclusive {
			applied = withFallback(applied, "metadata", "resourceVersion", noVersion)
		}
		created, err := a.client.Apply(ctx, a.request(a.DryRun), applied)
		// Apply is stricter than the API: it refuses a repeated env name, for one.
		untyped := err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
		// It also refuses a null where a POST drops it.
		nulled := apierrors.IsInvalid(err) && compare.MayStoreNulls(a.Object, body)
		if !untyped && !nulled && !apierrors.IsForbidden(err) {
			return created, err
		}
	}
	return a.client.Create(ctx, a.request(a.DryRun), body)
}

// underNewSchema repeats a rejected write for a while if this repair has just changed the object's CRD.
func (a *action) underNewSchema(ctx context.Context, write func() (*plan.Live, error)) (*plan.Live, error) {
	written, err := write()
	rejected := func() bool { return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) }
	if rejected() && a.Neighbours.WroteDefinition {
		// After a timeout, the last attempt's error says more than the timeout does.
		_ = wait.PollUntilContextTimeout(ctx, 4*pollInterval, schemaLag, false, func(context.Context) (bool, error) {
			written, err = write()
			return !rejected(), nil
		})
	}
	return written, err
}

// maxNameStem leaves room for a generated suffix in the shortest names, those of CronJobs.
const maxNameStem = 40

// TryAfresh shows what the server would make of the wanted object if it were
// new. It creates one under another name, in a dry run.
func TryAfresh(ctx context.Context, client *kube.Client, d judge.Decision) (*plan.Live, error) {
	body := compare.Creation(d.Object, d.Want)
	metadata := plan.MapAt(body, "metadata")
	delete(metadata, "name")
	metadata["generateName"] = d.Name[:min(len(d.Name), maxNameStem)]
	return client.Create(ctx, (&action{Decision: d}).request(true), body)
}
