package fielddiff

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestPlusIsTheNewerSide(t *testing.T) {
	added := report.Change{Live: []any{"ann", "eve"}, Desired: []any{"ann"}}
	secret := report.Change{Live: "db://app:" + report.MaskedBefore + "@db", Desired: "db://app:" + report.MaskedAfter + "@db"}
	for name, test := range map[string]struct {
		direction Direction
		change    report.Change
		want      string
	}{
		"an added user":            {Drift, added, "~|  - ann|+ - eve"},
		"the plan that removes it": {Plan, added, "~|  - ann|- - eve"},
		"an added field":           {Drift, report.Change{Live: "on"}, "+|+ on"},
		"a removed field":          {Drift, report.Change{Desired: "on"}, "-|- on"},
		"a field put back":         {Past, report.Change{Desired: "on"}, "+|+ on"},
		"a drifted secret":         {Drift, secret, "~|- db://app:*** (desired)@db|+ db://app:*** (live)@db"},
		"a secret to repair":       {Plan, secret, "~|- db://app:*** (live)@db|+ db://app:*** (desired)@db"},
		"a repaired secret":        {Past, secret, "~|- db://app:*** (before)@db|+ db://app:*** (after)@db"},
		"masks that are alike":     {Drift, report.Change{Live: "***", Desired: "***"}, "~|- ***|+ ***"},
	} {
		got := []string{string(test.direction.Sign(test.change))}
		for _, line := range test.direction.Values(test.change, 1) {
			got = append(got, string(line.Sign)+" "+line.Text)
		}
		if strings.Join(got, "|") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
