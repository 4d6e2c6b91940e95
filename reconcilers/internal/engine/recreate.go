package engine

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// recreateTimeout is how long finalizers may hold an object that is being replaced.
const recreateTimeout = time.Minute

// refuseRecreation returns why an object with drift in an immutable field stays as it is.
func (p *pass) refuseRecreation(it *item) string {
	const immutable = "an immutable field differs"
	switch {
	case holdsData(it):
		return immutable + ", and a " + it.Kind.Name + " that holds data is never re-created"
	case it.Irreplaceable || it.Intent != plan.Own:
		return immutable + ", and this object is never re-created"
	case !p.Recreate:
		return immutable + "; --recreate deletes the object and creates it again"
	default:
		return ""
	}
}

func holdsData(it *item) bool {
	switch it.Kind {
	case plan.Namespace, plan.CustomResourceDefinition, plan.PersistentVolume, plan.PersistentVolumeClaim:
		return true
	case plan.StatefulSet:
		return it.live.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	default:
		return false
	}
}

// recreate deletes an object only once the server has shown that it would accept the new one.
func (p *pass) recreate(ctx context.Context, client *kube.Client, it *item, c *comparison, dryRun bool) (*kube.Object, error) {
	body := compare.Creation(c.want)
	if ignored := p.ignored(it.Ref); len(ignored) > 0 {
		body, _ = compare.Target(c.live, c.want, compare.Rules{Schema: c.rules.Schema, Whole: wholeBody(c.live), Ignore: ignored})
		body = compare.WithoutServerFields(body, false)
	}
	// The name is checked last, after validation and admission.
	switch _, err := client.Create(ctx, it.write(true), body); {
	case err == nil:
		return nil, errStale
	case !apierrors.IsAlreadyExists(err):
		return nil, fmt.Errorf("not deleted, since the new object would be refused: %w", err)
	}
	if err := client.Delete(ctx, it.write(dryRun), it.live); err != nil || dryRun {
		return nil, err
	}

	// Giving up now would leave the object deleted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recreateTimeout)
	defer cancel()
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		current, err := client.Get(ctx, it.Kind, it.name())
		return err == nil && (current == nil || current.GetUID() != it.live.GetUID()), nil
	})
	if err != nil {
		return nil, fmt.Errorf("it was deleted but is still there after %s; run again once its finalizers are done", recreateTimeout)
	}
	result, err := createOnce(ctx, client, it, body, false)
	if err != nil {
		return nil, fmt.Errorf("it was deleted but not created again: %w", err)
	}
	return result, nil
}
