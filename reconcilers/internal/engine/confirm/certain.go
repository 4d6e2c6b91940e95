package confirm

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster/read"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/judge"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// IsCertain reports whether a server that accepts an update will store it as it is sent, so that
// the write itself can take the place of the dry run. It says no if it cannot find out.
func IsCertain(ctx context.Context, server *read.Server, d judge.Decision) bool {
	facts := d.Rules.Facts
	// The server's own admission changes Pods, and a webhook may convert a custom resource.
	hasOwnRules := d.Kind == plan.Pod || d.Rules.Custom || d.Status
	ignoresChange := facts.IgnoredChange != nil && facts.IgnoredChange(d.Target, d.Live.Object) != ""
	if hasOwnRules || ignoresChange || len(d.Changes) == 0 || slices.ContainsFunc(d.Changes, mayBeDefaulted) {
		return false
	}
	return !mayMutate(ctx, server, d.Kind)
}

// mayBeDefaulted is false for users' labels and annotations, and for a plain value that replaces another.
// The server may give a default to a field that is emptied, and may drop one that it has never stored.
func mayBeDefaulted(change compare.Difference) bool {
	if path := change.Path.String(); strings.HasPrefix(path, ".metadata.labels") || strings.HasPrefix(path, ".metadata.annotations") {
		return slices.ContainsFunc(metadataKeys(change), isReserved)
	}
	switch desired := change.Desired.(type) {
	case string:
		// The server stores a time in UTC.
		_, err := time.Parse(time.RFC3339, desired)
		return change.Live == nil || desired == "" || err == nil
	case int64, bool:
		return change.Live == nil || reflect.ValueOf(desired).IsZero()
	default:
		return true
	}
}

// metadataKeys returns the key of a changed label or annotation, or all keys where the whole map changes.
func metadataKeys(change compare.Difference) []string {
	if len(change.Path) > 2 {
		return []string{change.Path[2].Field}
	}
	return slices.AppendSeq(slices.Collect(maps.Keys(plan.MapAt(change.Desired))), maps.Keys(plan.MapAt(change.Live)))
}

// isReserved picks the keys in Kubernetes' own domains, but for those that are meant for clients, and a DaemonSet's count.
// The server overwrites some, such as a Namespace's name label, and turns others into fields, as in an autoscaler of version 1.
func isReserved(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	if domain == "app.kubernetes.io" || domain == "kubectl.kubernetes.io" {
		return false
	}
	return key == appsv1.DeprecatedTemplateGeneration || strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
}

// mayMutate reports whether a mutating webhook or policy names a kind's resource, under any group or selector.
func mayMutate(ctx context.Context, server *read.Server, kind plan.Kind) bool {
	group := plan.MutatingWebhookConfiguration.Group()
	versions, err := server.Versions(ctx, group)
	if err != nil {
		return true
	}
	mutators := []plan.Kind{plan.MutatingWebhookConfiguration}
	for _, version := range versions {
		mutators = append(mutators, plan.Kind{APIVersion: group + "/" + version, Name: "MutatingAdmissionPolicy", Resource: "mutatingadmissionpolicies"})
	}
	for _, mutator := range mutators {
		listed, err := server.List(ctx, plan.Query{Kind: mutator})
		if err != nil && !errors.Is(err, plan.ErrNoAPI) {
			return true
		}
		for _, object := range listed {
			if namesResource(object.Object["webhooks"], kind) || namesResource(object.Object["spec"], kind) {
				return true
			}
		}
	}
	return false
}

// namesResource looks through all the rules within a value.
func namesResource(value any, kind plan.Kind) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return namesResource(item, kind) })
	case plan.Body:
		resources, _ := value["resources"].([]any)
		for _, resource := range resources {
			text, _ := resource.(string)
			if name, _, _ := strings.Cut(text, "/"); name == "*" || name == kind.Resource {
				return true
			}
		}
		return namesResource([]any{value["rules"], value["matchConstraints"], value["resourceRules"]}, kind)
	default:
		return false
	}
}
