package answers_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const fleetConfig = configHead + `sources:
  - files: [shop.yaml] # everything
contexts:
  - {match: "*cluster/prod-eu", name: prod-eu, labels: {env: prod}}
`

func (c *checkout) replicas(context string) any {
	c.t.Helper()
	spec, _ := c.Get(c.t, c.ref(context, "Deployment", "web")).Object["spec"].(map[string]any)
	return spec["replicas"]
}

func TestAcceptPinsOneValueForSomeTime(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t), "fleet.yaml": fleetConfig})
	c.run(0, "reconcile --config fleet.yaml --all-contexts --yes")
	c.edit("Deployment", "web", "{spec: {replicas: 9, minReadySeconds: 3}}")
	c.Patch(t, person, c.ref(dev, "Deployment", "web"), "{spec: {replicas: 9}}")

	c.want(0, "accept deploy/web --field .spec.replicas --for 7d --reason INC-4411 --config fleet.yaml", "Accepted .spec.replicas", "on prod-eu")
	until := regexp.MustCompile(`until: (.*)`).FindStringSubmatch(c.read("fleet.yaml"))[1]
	if date, err := time.Parse(time.DateOnly, until); err != nil || time.Until(date) < 5*24*time.Hour || time.Until(date) > 7*24*time.Hour {
		t.Errorf("it is accepted until %s", until)
	}
	c.wantFile("fleet.yaml", fleetConfig+fmt.Sprintf("accepted:\n  - clusters:\n      - prod-eu\n    kind: Deployment\n    namespace: %s\n    name: web\n"+
		"    path: .spec.replicas\n    value: 9\n    until: %s\n    reason: INC-4411\n", c.namespaces[prod], until))

	c.want(1, "diff --config fleet.yaml", "Modified", ".spec.minReadySeconds", "days left: INC-4411")
	wantNone(t, c.want(0, "reconcile --config fleet.yaml --all-contexts --yes", "2 repaired", "days left: INC-4411"), "AcceptedUnused")
	if got := fmt.Sprint(c.replicas(prod), c.replicas(dev)); got != "9 2" {
		t.Errorf("the replicas of prod and dev are %s", got)
	}
	for _, format := range []string{"wide", "name", "diff", "junit", "markdown", "html"} {
		c.want(0, "diff --config fleet.yaml -o "+format, "days left: INC-4411")
	}
	r := c.report(0, "diff --config fleet.yaml --object deploy/web")
	if o := r.Clusters[0].Objects[0]; o.State != report.ObjectAccepted || r.Summary.Accepted != 1 || r.Summary.InSync != 0 || o.Accepted[0].DaysLeft < 6 || o.Accepted[0].Reason != "INC-4411" {
		t.Errorf("got %+v, %+v", r.Summary, o)
	}

	c.edit("Deployment", "web", "{spec: {replicas: 90}}")
	c.want(1, "diff --config fleet.yaml", "live 90", "AcceptedUnused", "fleet.yaml:8")
	c.run(0, "accept deploy/web --for 1d --reason more --config fleet.yaml")
	if text := c.read("fleet.yaml"); strings.Count(text, "path:") != 1 {
		t.Errorf("the entry was not renewed:\n%s", text)
	}
	c.write("fleet.yaml", regexp.MustCompile(`until: .*`).ReplaceAllString(c.read("fleet.yaml"), "until: 2020-01-09"))
	c.want(1, "diff --config fleet.yaml", "live 90", "has expired (until 2020-01-09): more")
	c.run(0, "reconcile --config fleet.yaml")
	if c.replicas(prod) != int64(2) {
		t.Error("an expired entry has kept a repair back")
	}
}

func TestAcceptWhatWasRemovedAddedOrReordered(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t)})
	c.run(0, "reconcile -f shop.yaml")
	c.edit("Deployment", "web", containers(`{name: app, args: [--debug, --port, "8080", --verbose], env: null, resources: {limits: null}, workingDir: /tmp}`))
	c.edit("ConfigMap", "web", `{data: {flags.json: '{"checkout": "new", "search": true}'}}`)
	c.Delete(t, c.ref(prod, "Service", "web"))

	const terms = " -f shop.yaml --for 2h --reason why --config new.yaml"
	c.want(2, "accept svc/web"+terms, "it is missing")
	c.want(2, "accept role/web"+terms, "no drift to accept")
	c.want(0, "accept deploy/web cm/web"+terms, "Created new.yaml")
	c.want(0, "reconcile -f shop.yaml --config new.yaml", "1 repaired", "2 accepted")

	c.edit("Deployment", "web", containers(`{name: app, args: [--debug, --port, "9090", --verbose]}`))
	c.want(1, "diff -f shop.yaml --config new.yaml", "9090")
}

func TestAcceptPinsASecretWithoutItsValue(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{
		"shop.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db, labels: {a: b}}, stringData: {key: first-secret-value}}", "fleet.yaml": fleetConfig,
	})
	c.run(0, "reconcile --config fleet.yaml")
	c.edit("Secret", "db", "{stringData: {key: second-secret-value}, metadata: {labels: {a: c}}}")
	printed := c.want(0, "accept secret/db --field .data.key --for 7d --reason rotated --config fleet.yaml --show-secrets", "is not in the file")
	if text := c.read("fleet.yaml"); !strings.Contains(text, "writtenBy: "+person) {
		t.Errorf("got\n%s", text)
	}
	// Repairing the label must not end the entry, and the next write of the value must, however soon it comes.
	c.want(0, "reconcile --config fleet.yaml", "1 repaired")
	printed += c.want(0, "diff --config fleet.yaml", "1 accepted")
	wantNone(t, printed+c.read("fleet.yaml"), "secret-value", "c2Vjb25k", "value:")
	c.edit("Secret", "db", "{stringData: {key: third-secret-value}}")
	c.want(1, "diff --config fleet.yaml", "1 drifted")
}

func TestAcceptsAtOnceLoseNoEntry(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t), "fleet.yaml": fleetConfig})
	c.run(0, "reconcile --config fleet.yaml")
	c.edit("ConfigMap", "web", "{data: {a: x, b: x, c: x, d: x}}")
	var runs []*exec.Cmd
	for _, key := range []string{"a", "b", "c", "d"} {
		runs = append(runs, c.command(testenv.Plugin(t), strings.Fields("accept cm/web --for 1d --reason why --config fleet.yaml --field .data."+key)...))
		must(t, runs[len(runs)-1].Start())
	}
	for _, run := range runs {
		must(t, run.Wait())
	}
	c.want(0, "diff --config fleet.yaml", "1 accepted")
}

func TestAcceptAnEditOfWhatHasNoSource(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{"fleet.yaml": configHead + "sources: [{from: edits}]\n"})
	c.Create(t, "some-operator", "{apiVersion: v1, kind: ConfigMap, metadata: {name: made, namespace: "+c.namespaces[prod]+"}, data: {a: b}}")
	c.edit("ConfigMap", "made", "{data: {debug: 'true'}}")
	where := " --config fleet.yaml -n " + c.namespaces[prod]
	c.want(1, "diff --report json=night.json"+where, "Edited")
	c.want(0, "diff --baseline night.json --fail-on new"+where, "0 new, 1 known")
	c.run(0, "accept cm/made --for 1d --reason why"+where)
	c.want(0, "diff"+where, "1 accepted")
	c.edit("ConfigMap", "made", "{data: {debug: all}}")
	c.want(1, "diff --baseline night.json --fail-on new"+where, "Edited", "1 new")
}

func TestAcceptAFieldThatARepairWouldHold(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t)})
	c.kubectl("apply", "-f", "shop.yaml")
	c.Patch(t, "some-controller", c.ref(prod, "ConfigMap", "web"), "{data: {mode: 'off'}}")
	c.edit("ConfigMap", "web", "{data: {debug: 'true'}}")
	where := " --config new.yaml -n " + c.namespaces[prod]
	c.want(0, "accept cm/web --for 1d --reason why"+where, ".data.mode", ".data.debug")
	c.want(0, "diff"+where, "1 accepted")
}

func TestWhatAnIgnoreRuleHidesIsCounted(t *testing.T) {
	t.Parallel()
	rules := "ignore:\n- {kind: Deployment, paths: ['.spec.template.spec.containers[*].resources'], reason: tuned by hand}\n- {kind: Role}\n"
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t), "fleet.yaml": fleetConfig + rules})
	c.run(0, "reconcile --config fleet.yaml")
	c.edit("Deployment", "web", containers("{name: app, resources: {limits: {memory: 64Gi}}}"))
	wantNone(t, c.want(0, "diff --config fleet.yaml", "1 ignored difference, 1 ignored object"), "64Gi")
	c.want(0, "diff --config fleet.yaml -o wide", "64Gi", "ignored by the ignore rule at fleet.yaml:8: tuned by hand")
}

func TestBaselineAndReportFiles(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, map[string]string{"shop.yaml": shop(t)})
	c.run(0, "reconcile -f shop.yaml")
	c.edit("Deployment", "web", "{spec: {replicas: 9}}")
	c.edit("ConfigMap", "web", "{data: {mode: 'off'}}")
	c.want(1, "diff -f shop.yaml --report json=night.json --report markdown=night.md", "2 drifted")
	if text := c.read("night.md"); !strings.HasPrefix(text, "## 2 objects drifted") {
		t.Errorf("got\n%s", text)
	}

	const nightly = "diff -f shop.yaml --baseline night.json --fail-on new --report json=night.json"
	c.want(0, nightly, "(known)", "0 new, 2 known, 0 resolved")
	c.edit("Deployment", "web", "{spec: {replicas: 90}}")
	c.edit("ConfigMap", "web", "{data: {mode: 'on'}}")
	c.want(1, nightly, "(new)", "ConfigMap "+c.namespaces[prod]+"/web was Modified", "1 new, 0 known, 1 resolved")
	c.want(0, nightly, "0 new, 1 known, 0 resolved")

	c.want(2, "diff -f shop.yaml --fail-on new", "needs --baseline")
	c.want(2, "diff -f shop.yaml --baseline shop.yaml", "--baseline shop.yaml: it is not what -o json prints")
	c.want(2, "reconcile -f shop.yaml --report json=nowhere/a.json", "there is no directory nowhere")
	if c.replicas(prod) != int64(90) {
		t.Error("a repair went ahead although its report could not be written")
	}
}

func TestContextsGoByShortNamesAndLabels(t *testing.T) {
	t.Parallel()
	configMap := func(name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: b}}"
	}
	c := newCheckout(t, map[string]string{
		"in/prod-eu/own.yaml": configMap("eu"), "in/dev/own.yaml": configMap("dev"), "policy.yaml": configMap("policy"),
		"fleet.yaml": strings.Replace(fleetConfig, "  - files: [shop.yaml] # everything\n", "  - files: ['in/{cluster}']\n  - {files: [policy.yaml], clusters: env=prod}\n", 1),
	})
	for flags, want := range map[string]string{
		"--all-contexts": "dev/dev prod-eu/eu prod-eu/policy", "--all-contexts -l env=prod": "prod-eu/eu prod-eu/policy",
		"--all-contexts -l env!=prod": "dev/dev", "--all-contexts prod-eu": "prod-eu/eu prod-eu/policy", "--contexts d*": "dev/dev",
		"--contexts prod-eu": "prod-eu/eu prod-eu/policy", "--contexts prod-*,dev": "dev/dev prod-eu/eu prod-eu/policy",
	} {
		var got []string
		for _, cluster := range c.report(1, "diff --config fleet.yaml "+flags).Clusters {
			for _, o := range cluster.Objects {
				got = append(got, cluster.Name+"/"+o.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", flags, got, want)
		}
	}
	c.want(2, "diff --config fleet.yaml --contexts stag*", `no context of the kubeconfig matches "stag*"`)
	// A glob that happens to match one context does not name it.
	c.want(2, "reconcile --config fleet.yaml --contexts *prod*", "Give --yes")

	// An undo needs no config file to find the context again.
	c.run(0, "reconcile --config fleet.yaml")
	c.edit("ConfigMap", "eu", "{data: {a: edited}}")
	c.run(0, "reconcile --config fleet.yaml")
	c.run(0, "undo --yes")
	c.want(1, "diff --config fleet.yaml", "edited")
}

func TestOnlyEntriesWithoutEffectAreNamed(t *testing.T) {
	t.Parallel()
	entry := func(cluster, namespace string) string {
		return "- {clusters: [" + cluster + "], kind: ConfigMap, namespace: " + namespace + ", name: x, path: .data.a, value: b, until: 2999-01-01, reason: why}\n"
	}
	c := newCheckout(t, map[string]string{
		"shop.yaml":  shop(t),
		"fleet.yaml": fleetConfig + "accepted:\n" + entry("prod-eu", "elsewhere") + entry("dev", "other-cluster") + entry("prod-ue", "mistyped"),
	})
	c.run(0, "reconcile --config fleet.yaml")
	wantNone(t, c.want(0, "diff --config fleet.yaml", "elsewhere/x", "no known cluster is named prod-ue"), "other-cluster", "named dev")
	narrowly := " --config fleet.yaml -n " + c.namespaces[prod]
	wantNone(t, c.want(0, "diff"+narrowly), "elsewhere/x")
	wantNone(t, c.want(0, "snapshot --to saved.gz --config fleet.yaml")+c.want(0, "compare prod-eu saved.gz"+narrowly), "AcceptedUnused")
}
