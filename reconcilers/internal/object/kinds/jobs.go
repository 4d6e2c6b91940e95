package kinds

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// jobs holds the kinds that run to completion.
var jobs = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.Job): {
			Generated:  jobIdentity,
			Recreation: Recreation{Effect: "deletes its Pods, and runs it again", Reborn: dropGeneratedSelector},
			DropLocal:  dropGeneratedSelector,
			Expiry:     &Expiry{TimeToLive: jobTimeToLive, End: jobEnd, Work: func(job plan.Body) any { return plan.MapAt(job, "spec", "template") }},
			IsTask:     anyBody,
		},
		{"argoproj.io", "Workflow"}:                  {IsTask: anyBody},
		{"tekton.dev", "PipelineRun"}:                {IsTask: anyBody},
		{"tekton.dev", "TaskRun"}:                    {IsTask: anyBody},
		{"jobset.x-k8s.io", "JobSet"}:                {IsTask: anyBody},
		{"ray.io", "RayJob"}:                         {IsTask: anyBody},
		{"sparkoperator.k8s.io", "SparkApplication"}: {IsTask: anyBody},
		{"velero.io", "Restore"}:                     {IsTask: anyBody},
		{"k8up.io", "Restore"}:                       {IsTask: anyBody},
	},
	types: schema.Hints{
		Cleanups: map[string]schema.Cleanup{"JobSpec": withoutFailurePolicy},
		Needs: map[string]map[string]schema.Need{"JobSpec": {
			"backoffLimitPerIndex": {Field: "completionMode", Value: "Indexed"},
			"successPolicy":        {Field: "completionMode", Value: "Indexed"},
			"maxFailedIndexes":     {Field: "backoffLimitPerIndex"},
			"completionMode":       {If: "Indexed", Field: "completions"},
		}},
		Defaults: map[string]any{
			"CronJobSpec.concurrencyPolicy":                 "Allow",
			"CronJobSpec.failedJobsHistoryLimit":            int64(1),
			"CronJobSpec.successfulJobsHistoryLimit":        int64(3),
			"CronJobSpec.suspend":                           false,
			"JobSpec.completionMode":                        "NonIndexed",
			"JobSpec.completions":                           int64(1),
			"JobSpec.manualSelector":                        false,
			"JobSpec.parallelism":                           int64(1),
			"JobSpec.suspend":                               false,
			"PodFailurePolicyOnPodConditionsPattern.status": "True",
		},
		DerivedDefaults: map[string]schema.DefaultRule{
			"JobSpec.backoffLimit":         isDefaultBackoffLimit,
			"JobSpec.podReplacementPolicy": isDefaultReplacementPolicy,
		},
	},
}

func anyBody(plan.Body) bool { return true }

// runsToCompletion reports whether a Pod ends with its containers.
func runsToCompletion(pod plan.Body) bool {
	policy := plan.MapAt(pod, "spec")["restartPolicy"]
	return policy == "Never" || policy == "OnFailure"
}

// jobIdentity covers the selector and labels that the server derives from a Job's UID and name.
func jobIdentity(live, want plan.Body) []string {
	if live["manualSelector"] == true || want["manualSelector"] == true {
		return nil
	}
	paths := []string{".spec.selector"}
	for _, label := range []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"} {
		paths = append(paths, fmt.Sprintf(".spec.template.metadata.labels[%q]", label))
	}
	return paths
}

func jobTimeToLive(job plan.Body) (time.Duration, bool) {
	seconds, ok := plan.MapAt(job, "spec")["ttlSecondsAfterFinished"].(int64)
	return time.Duration(seconds) * time.Second, ok
}

func jobEnd(job *plan.Live) (time.Time, bool) {
	conditions, _ := job.Field("status", "conditions").([]any)
	for _, item := range conditions {
		condition := plan.NewLive(plan.MapAt(item))
		if kind := condition.Text("type"); (kind == "Complete" || kind == "Failed") && condition.Text("status") == "True" {
			// An end without a time was long ago, which keeps the Job from running again.
			end, _ := time.Parse(time.RFC3339, cmp.Or(condition.Text("lastTransitionTime"), job.Text("status", "completionTime")))
			return end, true
		}
	}
	return time.Time{}, false
}

func isDefaultBackoffLimit(value any, spec plan.Body) bool {
	if spec["backoffLimitPerIndex"] != nil {
		return value == int64(math.MaxInt32)
	}
	return value == int64(6)
}

func isDefaultReplacementPolicy(value any, spec plan.Body) bool {
	if spec["podFailurePolicy"] != nil {
		return value == "Failed"
	}
	return value == "TerminatingOrFailed"
}
