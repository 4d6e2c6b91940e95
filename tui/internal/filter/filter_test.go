package filter

import "testing"

func TestFilter(t *testing.T) {
	row := func() []string {
		return []string{"Deployment", "coredns", ".containers[name=app].image", "kubectl-edit"}
	}
	for text, want := range map[string]bool{
		"": true, "DEPLOY": true, "dns edit": true, "dns helm": false,
		"^coredns$": true, "^dns": false, "secret|deploy": true, `\Ddns`: true,
		"containers[name=app]": true, "containers[": true, "(": false,
		"!": true, "!secret": true, "!dns": false,
		"-f crdns": true, "crdns": false, "-f dnsedit": false,
		"-l": true, "-l env=prod": true, "dns -l env in (dev, prod)": true, "-l env!=prod": false, "-l env in (": false,
	} {
		f := Parse(text)
		if got := f.Selects(map[string]string{"env": "prod"}) && f.Matches(row); got != want {
			t.Errorf("%q: got %t, want %t", text, got, want)
		}
	}
}
