package controller

import "testing"

func TestDNSAddress(t *testing.T) {
	// An empty address stands for an error.
	for block, want := range map[string]string{
		"10.240.16.0/20": "10.240.16.10",
		"10.240.17.9/20": "10.240.16.10",
		"10.0.0.248/29":  "10.0.0.2",
		"fd02::/120":     "fd02::a",
		"10.0.0.0":       "",
	} {
		if got, err := dnsAddress([]string{block, "192.0.2.0/24"}); got != want || (err != nil) != (want == "") {
			t.Errorf("dnsAddress(%s) = %q, %v; want %q", block, got, err, want)
		}
	}
	if _, err := dnsAddress(nil); err == nil {
		t.Error("no range gave no error")
	}
}

func TestFullVersion(t *testing.T) {
	// An empty version stands for an error.
	for version, want := range map[string]string{
		"1.34.3":        "1.34.3",
		"v1.35":         "1.35.0",
		"1.36.0-rc.1":   "1.36.0-rc.1",
		"v1.36+build.5": "1.36.0+build.5",
		"1.2.3.4":       "",
		"latest":        "",
	} {
		if got, err := fullVersion(version); got != want || (err != nil) != (want == "") {
			t.Errorf("fullVersion(%s) = %q, %v; want %q", version, got, err, want)
		}
	}
}
