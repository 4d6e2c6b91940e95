package health

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// The conditions by which kinds commonly say what others say by Ready.
var (
	mustBeTrue     = []string{"Available", "Accepted", "Programmed", "Healthy", "Synced"}
	mustNotBeFalse = []string{"Deployed", "Installed", "Reconciled", "ReconcileSuccess", "ResolvedRefs", "Succeeded", "Valid"}
	mustNotBeTrue  = []string{"Degraded", "Error", "ErrorOccurred", "Failed", "Failure", "Invalid", "InvalidSpec", "NotReady", "SpecError"}
)

// Many kinds sum up their state in one word, in one of these fields of the status.
var (
	summaryFields = []string{"phase", "state", "status", "health"}
	failureWords  = []string{"configerror", "degraded", "error", "failed", "failure", "invalid", "red"}
	progressWords = []string{"creating", "inprogress", "pending", "progressing", "provisioning", "updating"}
)

// partLists are the lists in a status whose items have conditions of their own, as in the Gateway API.
var partLists = []string{"parents", "ancestors", "listeners"}

// byConditions judges a kind of which we know only Kubernetes' conventions, such as a custom resource.
func (e examination) byConditions() verdict {
	if isToldToRest(e.live) {
		return verdict{}
	}
	if e.lacksStatus() && !mayStaySilent(e.Kind) {
		switch declared, err := e.declaresConditions(); {
		case err != nil:
			return unreadable("its schema", err)
		case declared:
			// Its controller is down or absent, and taking back the object would not change that.
			return verdict{reason: "its controller has not reported on it", blameless: true}
		}
	}
	now := statementOf(e.live)
	if v := now.outdated(); !v.isHealthy() {
		return v
	}
	if v := now.complaint(); !v.isHealthy() {
		// A failure that the repair found may stay until the controller next looks.
		v.final = v.final && (now.namesGeneration() || !statementOf(e.Written).complaint().final)
		return v
	}
	isChanged := e.Before != nil && e.Before.GetGeneration() != e.Written.GetGeneration()
	mayBeOutdated := now.saysAnything() && isChanged && !now.namesGeneration()
	if mayBeOutdated || slices.ContainsFunc(now.conditions, now.isStale) {
		return e.settled("its status may be older than the repair, so it must stay healthy for " + settleTime.String())
	}
	return verdict{}
}

// lacksStatus reports an object whose status is empty, or is still what the schema's defaults gave a new one.
func (e examination) lacksStatus() bool {
	status := plan.MapAt(e.live.Object, "status")
	hasOnlyDefaults := e.Before == nil && status["conditions"] == nil && reflect.DeepEqual(status, plan.MapAt(e.Written.Object, "status"))
	return len(status) == 0 || hasOnlyDefaults
}

// A statement is what an object's status says of its health.
type statement struct {
	live *plan.Live
	// conditions are the object's own, and then those of its parts.
	conditions []metav1.Condition
	// ready is the object's own condition Ready; the zero value if it has none.
	ready metav1.Condition
}

func statementOf(live *plan.Live) statement {
	s := statement{live: live, conditions: conditionsOf(live)}
	if i := slices.IndexFunc(s.conditions, func(c metav1.Condition) bool { return c.Type == "Ready" }); i >= 0 {
		s.ready = s.conditions[i]
	}
	var ofParts []metav1.Condition
	for _, list := range partLists {
		parts, _ := live.Field("status", list).([]any)
		for _, part := range parts {
			ofParts = append(ofParts, decodeConditions(plan.MapAt(part)["conditions"])...)
		}
	}
	// A route keeps the entry of a parent that it no longer has.
	if slices.ContainsFunc(ofParts, s.isCurrent) {
		ofParts = slices.DeleteFunc(ofParts, s.isStale)
	}
	s.conditions = append(s.conditions, ofParts...)
	return s
}

func (s statement) isStale(c metav1.Condition) bool {
	return c.ObservedGeneration != 0 && c.ObservedGeneration < s.live.GetGeneration()
}

func (s statement) isCurrent(c metav1.Condition) bool {
	return c.ObservedGeneration != 0 && !s.isStale(c)
}

// observedGeneration also reads a number in a string, as Argo Rollouts writes it.
func (s statement) observedGeneration() (_ int64, ok bool) {
	if generation, ok := s.live.Field("status", "observedGeneration").(int64); ok {
		return generation, true
	}
	generation, err := strconv.ParseInt(s.live.Text("status", "observedGeneration"), 10, 64)
	return generation, err == nil
}

func (s statement) namesGeneration() bool {
	_, ok := s.observedGeneration()
	return ok || slices.ContainsFunc(s.conditions, s.isCurrent)
}

func (s statement) saysAnything() bool {
	return len(s.conditions) > 0 || slices.ContainsFunc(summaryFields, func(field string) bool { return s.live.Text("status", field) != "" })
}

// outdated fails a status that is of a former generation by its own word.
func (s statement) outdated() verdict {
	if observed, ok := s.observedGeneration(); ok && observed < s.live.GetGeneration() {
		return failing("its controller has not seen generation %d", s.live.GetGeneration())
	}
	// Some controllers never touch a condition again that no longer matters. A current Ready outweighs those.
	if i := slices.IndexFunc(s.conditions, s.isStale); i >= 0 && !s.isCurrent(s.ready) {
		return failing("its condition %s is of generation %d, not %d", s.conditions[i].Type, s.conditions[i].ObservedGeneration, s.live.GetGeneration())
	}
	return verdict{}
}

// complaint is what the status says is wrong.
func (s statement) complaint() verdict {
	standing := slices.DeleteFunc(slices.Clone(s.conditions), s.isStale)
	if slices.ContainsFunc(standing, saysItRests) {
		return verdict{}
	}
	for _, c := range standing {
		if c.Status == metav1.ConditionTrue && slices.Contains([]string{"Reconciling", "Stalled"}, c.Type) {
			return verdict{reason: describe(c), final: c.Type == "Stalled"}
		}
	}
	hasReady := s.ready.Type != ""
	if slices.Contains([]metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown}, s.ready.Status) {
		return verdict{reason: describe(s.ready)}
	}
	for _, c := range standing {
		// Crossplane's Ready stays true for the old resource while the provider refuses the update.
		counts := !hasReady || s.isCurrent(c) || c.Type == "Synced"
		if counts && isAdverse(c) {
			return verdict{reason: describe(c)}
		}
	}
	if hasReady {
		return verdict{}
	}
	return s.summary()
}

func (s statement) summary() verdict {
	for _, field := range summaryFields {
		word := s.live.Text("status", field)
		// Progress may be slow by design, or wait for a person, as a canary's does.
		isUnderWay := slices.Contains(progressWords, strings.ToLower(word))
		if isUnderWay || slices.Contains(failureWords, strings.ToLower(word)) {
			return verdict{reason: strings.TrimSuffix("its "+field+" is "+word+": "+s.live.Text("status", "message"), ": "), blameless: isUnderWay}
		}
	}
	return verdict{}
}

func isAdverse(c metav1.Condition) bool {
	switch c.Status {
	case metav1.ConditionTrue:
		return slices.Contains(mustNotBeTrue, c.Type)
	case metav1.ConditionFalse:
		return slices.Contains(mustBeTrue, c.Type) || slices.Contains(mustNotBeFalse, c.Type)
	default:
		return slices.Contains(mustBeTrue, c.Type)
	}
}

func describe(c metav1.Condition) string {
	text := c.Type + " is " + string(c.Status)
	if why := cmp.Or(c.Message, c.Reason); why != "" {
		text += ": " + why
	}
	return text
}

func conditionsOf(live *plan.Live) []metav1.Condition {
	return decodeConditions(live.Field("status", "conditions"))
}

// decodeConditions reads field by field, so that one of an unusual type costs no other.
// Where a controller appends conditions as a log, the last of each type stands.
func decodeConditions(list any) (conditions []metav1.Condition) {
	items, _ := list.([]any)
	for _, item := range items {
		c := plan.NewLive(plan.MapAt(item))
		conditions = slices.DeleteFunc(conditions, func(earlier metav1.Condition) bool { return earlier.Type == c.Text("type") })
		conditions = append(conditions, metav1.Condition{
			Type: c.Text("type"), Status: metav1.ConditionStatus(c.Text("status")), Reason: c.Text("reason"), Message: c.Text("message"),
			ObservedGeneration: number(c, "observedGeneration"),
		})
	}
	return conditions
}
