package show

import (
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func TestValuesAlwaysShowTheDifference(t *testing.T) {
	for _, test := range []struct {
		live, desired any
		want          string
	}{
		{"a", "b", "- a|+ b"},
		{"1", 1, `- "1"|+ 1`},
		{"a\n", "a", `- "a\n"|+ a`},
		{"", nil, `- ""`},
		{nil, map[string]any{"name": "x"}, "+ name: x"},
		{"1\n2\n3\n4\n", "1\n2\n3\nfour\n", "3|- 4|+ four"},
		{nil, nil, ""},
	} {
		var got []string
		for _, line := range Values(report.Change{Live: test.live, Desired: test.desired}, fielddiff.Plan, 80) {
			got = append(got, strings.TrimSpace(line.String()))
		}
		if strings.Join(got, "|") != test.want {
			t.Errorf("%#v to %#v: got %q, want %q", test.live, test.desired, got, test.want)
		}
	}
}
