package drift_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// The server would reject each of these repairs for good if the controller's field stayed.
func TestAnothersFieldGoesWithWhatItNeeds(t *testing.T) {
	t.Parallel()
	inContainer := func(fields string) string {
		return "spec: {template: {spec: {containers: [{name: app, " + fields + "}]}}}"
	}
	withPod := func(spec, container string) string {
		return strings.Replace(deployment(container), "      containers:", "      "+spec+"\n      containers:", 1)
	}
	cronJob := func(spec, restart string) string {
		return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: app}, spec: {schedule: '@daily', jobTemplate: {spec: {" + spec +
			" template: {spec: {restartPolicy: " + restart + ", containers: [{name: app, image: app}]}}}}}}"
	}
	const initContainer = "initContainers: [{name: side, image: side"
	for name, c := range map[string]struct{ kind, older, theirs, wanted, gone string }{
		"a number in a dropped probe": {"Deployment", deployment("readinessProbe: {tcpSocket: {port: 80}}"), inContainer("readinessProbe: {periodSeconds: 7}"), deployment(""), "readinessProbe"},
		"a path in a dropped probe":   {"Deployment", deployment("readinessProbe: {httpGet: {port: 80}}"), inContainer("readinessProbe: {httpGet: {path: /up}}"), deployment(""), "readinessProbe"},
		"a mount of a dropped volume": {"Deployment", withPod("volumes: [{name: logs}]", ""), inContainer("volumeMounts: [{name: logs, mountPath: /logs}]"), deployment(""), "logs"},
		"a privilege that is ruled out": {
			"Deployment", deployment(""), inContainer("securityContext: {privileged: true}"), deployment("securityContext: {allowPrivilegeEscalation: false}"), "privileged",
		},
		"a policy that needs settings": {
			"Deployment", withPod("dnsConfig: {nameservers: [10.0.0.1]}", ""), "spec: {template: {spec: {dnsPolicy: None}}}", deployment(""), "None",
		},
		"the probe of a former sidecar": {
			"Deployment", withPod(initContainer+", restartPolicy: Always}]", ""), "spec: {template: {spec: {initContainers: [{name: side, startupProbe: {tcpSocket: {port: 80}}}]}}}",
			withPod(initContainer+"}]", ""), "startupProbe",
		},
		"a limit of another mode": {
			"CronJob", cronJob("completionMode: Indexed, completions: 4,", "Never"), "spec: {jobTemplate: {spec: {backoffLimitPerIndex: 1, maxFailedIndexes: 2}}}", cronJob("", "Never"), "Index",
		},
		"a policy for Pods that end": {
			"CronJob", cronJob("", "Never"), "spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [3]}}]}}}}",
			cronJob("", "OnFailure"), "podFailurePolicy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, c.older)
			s.repair()
			var theirs edit
			if err := yaml.Unmarshal([]byte(c.theirs), &theirs.Patch); err != nil {
				t.Fatal(err)
			}
			theirs.send(s, s.get(c.kind, "app"), controller)
			s.patch(controller, c.kind, "app", "metadata: {labels: {theirs: kept}}")
			s.manifest = c.wanted
			s.repair()
			wantNoText(t, body(s.get(c.kind, "app")), c.gone)
			wantText(t, s.get(c.kind, "app").GetLabels(), "kept")
		})
	}
}
