package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/kube"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// confirm sends the target as a dry run, and returns the differences that the
// server would really make. Where it refuses, the local verdict stands.
func (p *pass) confirm(ctx context.Context, it *item, c *comparison, lastAttempt bool) ([]compare.Difference, error) {
	opaque := p.mask(it, c.live, c.target).Paths()
	expected := compare.Diff(c.rules.Schema, opaque, c.live, c.target)
	result, err := p.patch(ctx, it, c, true)
	if _, failed := errors.AsType[*kube.ServerError](err); failed {
		return nil, err
	}
	switch {
	case isImmutable(c.rules.Schema, err) || err == nil && staysHeadless(it, c.target, result):
		if it.admitted == nil && it.NoAdditions {
			if it.admitted = p.setByAdmission(ctx, it, c, expected); it.admitted != nil {
				c.rules.Ignore = slices.Concat(c.rules.Ignore, it.admitted)
				if c.target, c.changed = compare.Target(c.live, c.want, c.rules); !c.changed {
					return nil, nil
				}
				return p.confirm(ctx, it, c, lastAttempt)
			}
		}
		it.needs(report.ObjectModified, report.ActionRecreate)
		if reason := p.refuseRecreation(it); reason != "" {
			it.leave(reason)
		}
	case err == nil:
		shown := compare.Confirmed(expected, compare.Diff(c.rules.Schema, opaque, c.live, result.Object))
		if c.target = c.live; len(shown) > 0 {
			c.target = result.Object
			it.needs(report.ObjectModified, report.ActionUpdate)
		}
		return shown, nil
	case (isStale(err) || apierrors.IsNotFound(err)) && !lastAttempt:
		return nil, errStale
	default:
		it.needs(report.ObjectModified, report.ActionUpdate)
		it.row.Unconfirmed, it.row.Message = true, "the dry run was refused: "+p.errorText(it, err)
	}
	return expected, nil
}

// staysHeadless reports the one immutable field whose change the server ignores in silence.
func staysHeadless(it *item, target plan.Body, result *kube.Object) bool {
	const headless = "None"
	return it.Kind == plan.Service && result.Text("spec", "clusterIP") == headless && plan.NewLive(target).Text("spec", "clusterIP") != headless
}

// maxNameStem leaves room for a generated suffix in the shortest names, those of CronJobs.
const maxNameStem = 40

// setByAdmission covers the differences that a new object would have too, so
// that re-creating would never end them. It tries one, under another name, in a dry run.
func (p *pass) setByAdmission(ctx context.Context, it *item, c *comparison, expected []compare.Difference) fieldpath.Set {
	client, err := it.server.Client(ctx)
	if err != nil {
		return nil
	}
	body := compare.Creation(c.want)
	given, _ := body["metadata"].(plan.Body)
	metadata := maps.Clone(given)
	delete(metadata, "name")
	metadata["generateName"] = it.Name[:min(len(it.Name), maxNameStem)]
	body["metadata"] = metadata
	trial, err := client.Create(ctx, it.write(true), body)
	if err != nil {
		return nil
	}
	return compare.Unconfirmed(expected, compare.Diff(c.rules.Schema, nil, c.live, trial.Object))
}

// immutability lists, in lower case, how servers and CRDs' rules say that a field cannot be changed.
var immutability = []string{
	"immutable", "self == oldself", "oldself == self", "cannot change roleref", "may not change once set",
	"may not be changed", "cannot be changed", "can't be changed", "cannot be modified", "can not be modified",
	"updates to statefulset spec for fields other than",
	"pod updates may not", "must not update from a positive integer to nil", "only deletion is allowed", "only additions to",
	"updates to parameters are forbidden", "updates to provisioner are forbidden", "updates to reclaimpolicy are forbidden",
	"updates to drivername are forbidden", "can only be modified in tandem with",
}

// isImmutable asks for exact evidence, since it can lead to a deletion.
func isImmutable(kind *schema.Node, err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return false
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if kind.Freezes(cause.Field, cause.Message) {
			return true
		}
		// A rejected value is quoted first, and may hold any word.
		reason := strings.ToLower(cause.Message)
		switch fault, _, _ := strings.Cut(reason, ":"); fault {
		case "invalid value":
			reason = reason[strings.LastIndex(reason, ": ")+1:]
		case "forbidden":
		default:
			continue
		}
		says := func(phrase string) bool { return strings.Contains(reason, phrase) }
		if cause.Field != "" && cause.Field != "patch" && slices.ContainsFunc(immutability, says) {
			return true
		}
	}
	return false
}
