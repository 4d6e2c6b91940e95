package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAcceptedAndContextsOfVersion1(t *testing.T) {
	text := head + `contexts:
  - {match: "*cluster/prod-eu", name: prod-eu, labels: {region: eu}}
  - {match: "*prod*", labels: {env: prod, region: other}}
accepted:
  - {clusters: [prod-eu], kind: Deployment, namespace: shop, name: api, path: .spec.replicas, value: 9, until: 2027-01-09, reason: INC-4411}
  - {kind: Secret, name: db, path: .data.password, writtenBy: kubectl-edit, writtenAt: 2027-01-02T09:00:00+01:00, until: 2027-01-02T18:00:00Z, reason: rotated}
`
	c, err := parseText(text)
	if err != nil || checkSchema(text) != nil {
		t.Fatalf("we say %v, the schema %v", err, checkSchema(text))
	}
	first, second := c.Accepted[0], c.Accepted[1]
	got := fmt.Sprintln(first.Clusters, first.Value, first.Until, second.Clusters, second.WrittenAt, second.Until)
	if want := "[prod-eu] 9 2027-01-10 00:00:00 +0000 UTC [] 2027-01-02 08:00:00 +0000 UTC 2027-01-02 18:00:00 +0000 UTC\n"; got != want {
		t.Errorf("got %s", got)
	}
	for context, want := range map[string]string{
		"arn:aws:eks:eu-west-1:1:cluster/prod-eu": "prod-eu map[env:prod region:eu]\n",
		"team/prod-us": "team/prod-us map[env:prod region:other]\n",
		"dev":          "dev map[]\n",
	} {
		if got := fmt.Sprintln(c.Contexts.Describe(context)); got != want {
			t.Errorf("%s: got %s", context, got)
		}
	}
	for _, other := range []string{"b:cluster/prod-eu", "prod-eu"} {
		if err := c.Contexts.CheckNames([]string{"a:cluster/prod-eu", other}); !strings.HasPrefix(fmt.Sprint(err), "fleet.yaml:4: the contexts") {
			t.Errorf("%s: got %v", other, err)
		}
	}
}

func TestWithAccepted(t *testing.T) {
	now := time.Date(2027, 1, 2, 23, 50, 0, 0, time.UTC)
	entry := func(value int64, lasts time.Duration, clusters ...string) []Accepted {
		field := Ignore{Kind: Setting{Value: "Deployment"}, Name: Setting{Value: "api"}, Paths: []Setting{{Value: ".spec.replicas"}}, Reason: "INC #1"}
		return []Accepted{{Field: field, Clusters: clusters, Value: value, Until: UntilAfter(now, lasts)}}
	}
	line := func(clusters string, value int, until string) string {
		return fmt.Sprintf(`  - {clusters: [%s], kind: Deployment, name: api, path: .spec.replicas, value: %d, until: %s, reason: "INC #1"}`, clusters, value, until)
	}
	list := head + "accepted: # known\n"
	for name, test := range map[string]struct {
		text  string
		added []Accepted
		want  string
	}{
		"the first": {head + "# end\n", entry(9, 7*day, "a"), head + "accepted:\n- clusters:\n  - a\n  kind: Deployment\n  name: api\n  path: .spec.replicas\n" +
			"  value: 9\n  until: 2027-01-09\n  reason: \"INC #1\"\n# end\n"},
		"renewed":      {list + line("a", 5, "2026-12-01") + " # why\n", entry(9, time.Hour, "a"), list + line("a", 9, "2027-01-03T00:50:00Z") + " # why\n"},
		"one of two":   {list + line("a, b", 5, "2027-02-01") + "\n", entry(9, day, "a"), list + line("b", 5, "2027-02-01") + "\n" + line("a", 9, "2027-01-03") + "\n"},
		"another only": {list + line("b", 5, "2027-02-01"), entry(9, day, "a"), list + line("b", 5, "2027-02-01") + "\n" + line("a", 9, "2027-01-03")},
	} {
		if got, _, err := WithAccepted("fleet.yaml", []byte(test.text), test.added); string(got) != test.want {
			t.Errorf("%s: %v\ngot\n%s\nwant\n%s", name, err, got, test.want)
		}
	}
}
