package kinds

import "testing"

func TestOnlyGeneratedSuffixesAreCutFromNames(t *testing.T) {
	for name, want := range map[string]string{
		"flags-7g2k9": "flags-", "my-flags-h4m8c2t9fb": "my-flags-", "flags-bcdfghkmtb": "flags-", "rules-0a1b2c3d": "rules-",
		"flags": "", "web-https": "", "redis-26379": "", "backup-20260102": "", "api-v2": "", "db-cache": "", "-7g2k9": "", "flags-": "",
	} {
		if got := NameStem(name, ""); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if got := NameStem("job-bcdfg", "job-"); got != "job-" {
		t.Errorf("with generateName: got %q", got)
	}
}
