package watch

import (
	"slices"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestOnlyNewsIsTold(t *testing.T) {
	with := func(objects ...report.Object) *report.Cluster { return &report.Cluster{Objects: objects} }
	inSync := report.Object{State: report.ObjectInSync}
	drifted := report.Object{State: report.ObjectModified, Revision: 1}
	driftedAgain := report.Object{State: report.ObjectModified, Revision: 2}
	contested := report.Object{State: report.ObjectModified, Revision: 3, ContestedBy: "rival", Message: "for 10s"}
	contestedAgain := contested
	contestedAgain.Revision++
	failed := report.Object{State: report.ObjectError, Message: "forbidden"}
	down := &report.Cluster{Errors: []report.Note{{Message: "cannot reach it"}}}
	paused := &report.Cluster{State: report.ClusterSkipped, Skipped: []report.Note{{Message: "paused"}}}
	warned := &report.Cluster{Warnings: []report.Warning{{ID: "Expiring"}}}

	tests := map[string]struct {
		last, next *report.Cluster
		want       []report.EventType
	}{
		"a first pass":            {&report.Cluster{State: report.ClusterPending}, with(drifted), []report.EventType{report.EventDrifted, report.EventChecked}},
		"still in sync":           {with(inSync), with(inSync), nil},
		"the same drift":          {with(drifted), with(drifted), nil},
		"other drift":             {with(drifted), with(driftedAgain), []report.EventType{report.EventDrifted}},
		"repaired by another":     {with(drifted), with(inSync), []report.EventType{report.EventResolved}},
		"repaired by us":          {with(drifted), with(report.Object{State: report.ObjectInSync, Repaired: true}), nil},
		"no longer wanted":        {with(drifted), with(), []report.EventType{report.EventResolved}},
		"out of sight":            {with(drifted), down, []report.EventType{report.EventError}},
		"out of sight by a pause": {with(drifted), paused, []report.EventType{report.EventSkipped}},
		"resumed":                 {paused, with(inSync), []report.EventType{report.EventChecked}},
		"still down":              {down, down, nil},
		"back":                    {down, with(inSync), []report.EventType{report.EventResolved}},
		"a failure":               {with(drifted), with(failed), []report.EventType{report.EventError}},
		"the same failure":        {with(failed), with(failed), nil},
		"contested":               {with(inSync), with(contested), []report.EventType{report.EventContested}},
		"the rival writes on":     {with(contested), with(contestedAgain), nil},
		"a warning":               {with(), warned, []report.EventType{report.EventWarning}},
		"the same warning":        {warned, warned, nil},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var got []report.EventType
			for _, event := range changes(test.last, test.next, time.Now()) {
				got = append(got, event.Type)
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestAPartialPassKeepsWhatServersSaidOfOtherObjects(t *testing.T) {
	said := func(message string) report.Warning {
		return report.Warning{ID: report.WarningFromServer, Message: message}
	}
	down := report.Warning{ID: "ControllerDown"}
	last := []report.Warning{said("a"), down, said("b")}
	merged, othersChanged := mergeWarnings(last, []report.Warning{down, said("b"), said("c")})
	if want := []report.Warning{said("a"), down, said("b"), said("c")}; othersChanged || !slices.Equal(merged, want) {
		t.Errorf("got %v and %t", merged, othersChanged)
	}
	if _, othersChanged := mergeWarnings(last, nil); !othersChanged {
		t.Error("the end of a warning calls for no full pass")
	}
}
