package health

import (
	"cmp"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// readyLike are the conditions by which kinds commonly say what others say by Ready.
var readyLike = []string{"Available", "Accepted", "Programmed", "Healthy", "Synced"}

// byConditions judges a kind of which we know only Kubernetes' conventions, such as a custom resource.
func (e examination) byConditions() verdict {
	if e.live.Field("spec", "suspend") == true || e.live.Field("spec", "paused") == true {
		return verdict{}
	}
	if e.lacksStatus() && e.reportsConditions() {
		return failing("its controller has not reported on it")
	}
	generation, conditions := e.live.GetGeneration(), conditionsOf(e.live)
	isStale := func(c metav1.Condition) bool { return c.ObservedGeneration != 0 && c.ObservedGeneration < generation }
	isCurrent := func(c metav1.Condition) bool { return c.ObservedGeneration != 0 && !isStale(c) }
	ready := slices.IndexFunc(conditions, func(c metav1.Condition) bool { return c.Type == "Ready" })
	stale := slices.IndexFunc(conditions, isStale)
	// Some controllers never touch a condition again that no longer matters. A current Ready outweighs those.
	if stale >= 0 && (ready < 0 || !isCurrent(conditions[ready])) {
		return failing("its condition %s is of generation %d, not %d", conditions[stale].Type, conditions[stale].ObservedGeneration, generation)
	}
	if v := kstatus(e.live); !v.isHealthy() {
		if ready >= 0 && conditions[ready].Status != metav1.ConditionTrue && conditions[ready].Message == "" {
			v.reason = describe(conditions[ready])
		}
		return v
	}
	for _, c := range conditions {
		counts := ready < 0 || isCurrent(c)
		if counts && c.Status != metav1.ConditionTrue && slices.Contains(readyLike, c.Type) {
			return verdict{reason: describe(c)}
		}
	}
	namesGeneration := e.live.Field("status", "observedGeneration") != nil || slices.ContainsFunc(conditions, isCurrent)
	isChanged := e.Before != nil && e.Before.GetGeneration() != e.Written.GetGeneration()
	mayBeOutdated := len(conditions) > 0 && isChanged && !namesGeneration
	if stale >= 0 || mayBeOutdated {
		return e.settled("its conditions may be older than the repair, so it must stay healthy for " + settleTime.String())
	}
	return verdict{}
}

// lacksStatus reports an object whose status is empty, or is still what the schema's defaults gave a new one.
func (e examination) lacksStatus() bool {
	status := plan.MapAt(e.live.Object, "status")
	hasOnlyDefaults := e.Before == nil && status["conditions"] == nil && reflect.DeepEqual(status, plan.MapAt(e.Written.Object, "status"))
	return len(status) == 0 || hasOnlyDefaults
}

func describe(c metav1.Condition) string {
	text := c.Type + " is " + string(c.Status)
	if why := cmp.Or(c.Message, c.Reason); why != "" {
		text += ": " + why
	}
	return text
}

// conditionsOf reads field by field, so that one of an unusual type costs no other.
func conditionsOf(live *plan.Live) []metav1.Condition {
	items, _ := live.Field("status", "conditions").([]any)
	conditions := make([]metav1.Condition, len(items))
	for i, item := range items {
		c := plan.NewLive(plan.MapAt(item))
		conditions[i] = metav1.Condition{
			Type: c.Text("type"), Status: metav1.ConditionStatus(c.Text("status")), Reason: c.Text("reason"), Message: c.Text("message"),
			ObservedGeneration: number(c, "observedGeneration"),
		}
	}
	return conditions
}
