package engine

import (
	"fmt"
	"maps"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// The server records who writes to an object only while somebody owns a field
// of it, and who scales it only while somebody owns its replicas. Without that
// record, a person's addition cannot be told from a controller's.

// anchor is a field of metadata to own. Empty, it is not stored, and nobody else will want it.
const anchor = "generateName"

// tracked returns what to apply so that the server records later writers.
func (it *item) tracked(body plan.Body) plan.Body {
	if !it.NoAdditions {
		return body
	}
	body = withFallback(body, "metadata", anchor, "")
	if replicas := schema.Builtin(it.Kind.APIVersion, it.Kind.Name).Field("spec").Default("replicas"); replicas != nil {
		body = withFallback(body, "spec", "replicas", replicas)
	}
	return body
}

func (it *item) isUntracked() bool { return it.NoAdditions && len(it.live.ManagedFields) == 0 }

// tracking makes a patch start the record where there is none.
func (it *item) tracking(patch plan.Body) plan.Body {
	if !it.isUntracked() {
		return patch
	}
	return withFallback(patch, "metadata", "managedFields", []any{plan.Body{
		"manager": it.job.manager(), "operation": "Apply", "apiVersion": it.Kind.APIVersion,
		"fieldsType": "FieldsV1", "fieldsV1": plan.Body{"f:metadata": plan.Body{"f:" + anchor: plan.Body{}}},
	}})
}

// withFallback returns a copy of body in which a field of one part has a value.
func withFallback(body plan.Body, part, name string, value any) plan.Body {
	given, ok := body[part].(plan.Body)
	if !ok && body[part] != nil {
		return body
	}
	fields := plan.Body{name: value}
	maps.Copy(fields, given)
	body = maps.Clone(body)
	body[part] = fields
	return body
}

// warnOfUntracked tells of the additions that may be drift, for all we know.
func (p *pass) warnOfUntracked(it *item, c *comparison) {
	var paths []string
	for _, extra := range p.foreign(it, c) {
		if !strings.HasPrefix(extra.Path, ".metadata.") {
			paths = append(paths, extra.Path)
		}
	}
	if len(paths) > 0 {
		it.warnings = append(it.warnings, report.Warning{
			ID:      "Untracked",
			Message: fmt.Sprintf("%s has no managedFields to tell who added %s, so that stays", it.Ref, strings.Join(paths, ", ")),
		})
	}
}
