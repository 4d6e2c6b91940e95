package glob

import "testing"

func TestMatch(t *testing.T) {
	const arn = "arn:aws:eks:eu-west-1:123456789012:cluster/prod-eu"
	for pattern, want := range map[string]bool{
		arn: true, "*": true, "*prod*": true, "*cluster/prod-??": true, "*-[a-e]u": true,
		"prod-eu": false, "*prod": false, "": false, "[": false,
	} {
		if got := Match(pattern, arn); got != want {
			t.Errorf("%q: got %t", pattern, got)
		}
	}
	if !Match("a[1]", "a[1]") {
		t.Error("a name with brackets does not match itself")
	}
}
