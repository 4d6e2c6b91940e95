package drift_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// A stranding is an older and a newer manifest, and a controller's patch that is valid only beside the older.
type stranding struct {
	older, theirs, newer string
	// gone is a part of the patch that must go, and kept one that must stay.
	gone, kept string
}

const sprockets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sprockets.stranded.example.com}
spec:
  group: stranded.example.com
  names: {kind: Sprocket, plural: sprockets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {mode: {type: string}, shards: {type: integer}, note: {type: string}}
            x-kubernetes-validations: [{rule: "!has(self.shards) || self.mode == 'sharded'", message: shards need that mode}]
`

func TestStrandedFieldsGoForEveryKind(t *testing.T) {
	t.Parallel()
	if err := server(t).InstallCRDs(t.Context(), []byte(sprockets)); err != nil {
		t.Fatal(err)
	}
	pod := func(spec, container string) string {
		return "template: {metadata: {labels: {app: app}}, spec: {" + spec + " containers: [{name: app, image: app, " + container + "}]}}"
	}
	workload := func(own, spec, container string) string {
		return "spec: {" + own + " selector: {matchLabels: {app: app}}, " + pod(spec, container) + "}"
	}
	inPod := func(spec, container string) string {
		return "spec: {template: {spec: {" + spec + " containers: [{name: app, " + container + "}]}}}"
	}
	cron := func(spec string) string {
		return "spec: {schedule: '@daily', jobTemplate: {spec: {" + spec + " " + pod("restartPolicy: Never,", "") + "}}}"
	}
	inJob := func(spec string) string { return "spec: {jobTemplate: {spec: {" + spec + "}}}" }
	scaler := func(most string) string {
		return "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: app}, maxReplicas: " + most + "}"
	}
	service := func(spec string) string { return "spec: {" + spec + " ports: [{port: 80}]}" }
	queue := func(count string) string {
		return "spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: " + count + "}}}}"
	}
	policy := func(spec string) string {
		return "spec: {" + spec + " matchConstraints: {resourceRules: [{apiGroups: [none], apiVersions: [v1], operations: [CREATE], resources: [none]}]}, validations: [{expression: 'true'}]}"
	}
	webhook := func(target string) string {
		return "webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {" + target + "}}]"
	}
	plain := workload("", "", "")
	for kind, cases := range map[string]map[string]stranding{
		"apps/v1 Deployment": {
			"a request above a new limit": {
				workload("", "", "resources: {limits: {memory: 2Gi}}"), inPod("", "resources: {requests: {memory: 1Gi, cpu: 7m}}"),
				workload("", "", "resources: {limits: {memory: 64Mi}}"), "1Gi", "7m",
			},
			"a deadline below the time to be ready": {plain, "spec: {progressDeadlineSeconds: 77, revisionHistoryLimit: 33}", workload("minReadySeconds: 90,", "", ""), `:77`, `:33`},
			"settings for Linux": {
				plain, inPod("securityContext: {fsGroup: 4242, runAsNonRoot: true},", "securityContext: {runAsUser: 4242}"), workload("", "os: {name: windows},", ""), "4242", "runAsNonRoot",
			},
			"a sidecar's use of a dropped claim": {
				workload("", "resourceClaims: [{name: gpu, resourceClaimName: gpu}],", ""),
				"spec: {template: {spec: {containers: [{name: side, image: sidecar, resources: {claims: [{name: gpu}]}}]}}}", plain, "gpu", "sidecar",
			},
			"a host port that the host's network rules out": {
				workload("", "", "ports: [{containerPort: 80}]"), inPod("", "ports: [{containerPort: 80, hostPort: 8088, name: theirs}]"),
				workload("", "hostNetwork: true,", "ports: [{containerPort: 80}]"), "8088", "theirs",
			},
			"the profile of a dropped container": {
				workload("", "initContainers: [{name: old, image: old}],", ""),
				"spec: {template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/old: runtime/default, note: theirs}}}}", plain, "apparmor", "theirs",
			},
			"no surge beside no outage": {
				plain, "spec: {strategy: {rollingUpdate: {maxSurge: 0}}}", workload("strategy: {rollingUpdate: {maxUnavailable: 0}},", "", ""), `"maxSurge":0`, "",
			},
		},
		"apps/v1 DaemonSet": {"a surge that needs no outage": {
			workload("updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}},", "", ""), "spec: {updateStrategy: {rollingUpdate: {maxSurge: 7}}}",
			workload("updateStrategy: {rollingUpdate: {maxUnavailable: 2}},", "", ""), `:7`, "",
		}},
		"apps/v1 StatefulSet": {"a partition of no rollout": {
			plain, "spec: {updateStrategy: {rollingUpdate: {partition: 7}}}", workload("updateStrategy: {type: OnDelete},", "", ""), "partition", "",
		}},
		"apps/v1 ReplicaSet": {"a user namespace beside the host's processes": {plain, inPod("hostUsers: false,", ""), workload("", "hostPID: true,", ""), "hostUsers", ""}},
		"batch/v1 CronJob": {
			"more failures than indexes": {
				cron("completionMode: Indexed, completions: 9, backoffLimitPerIndex: 1,"), inJob("maxFailedIndexes: 8"),
				cron("completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1,"), "maxFailedIndexes", "",
			},
			"a replacement that a failure policy rules out": {
				cron(""), inJob("podReplacementPolicy: TerminatingOrFailed"),
				cron("podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [3]}}]},"), "TerminatingOrFailed", "",
			},
		},
		"autoscaling/v2 HorizontalPodAutoscaler": {"a minimum above the maximum": {scaler("9"), "spec: {minReplicas: 7}", scaler("3"), `:7`, ""}},
		"policy/v1 PodDisruptionBudget":          {"the other bound": {"spec: {selector: {}}", "spec: {minAvailable: 1}", "spec: {selector: {}, maxUnavailable: 1}", "minAvailable", ""}},
		"v1 Service": {
			"settings of a balancer": {
				service("type: LoadBalancer,"), "spec: {externalTrafficPolicy: Local, allocateLoadBalancerNodePorts: false, loadBalancerSourceRanges: [10.0.0.0/8]}", service(""), "Local", "",
			},
			"a timeout of no affinity": {service("sessionAffinity: ClientIP,"), "spec: {sessionAffinityConfig: {clientIP: {timeoutSeconds: 77}}}", service(""), "timeoutSeconds", ""},
		},
		"v1 ConfigMap": {"a key in the other map": {"data: {a: b}", "binaryData: {key: YQ==, other: Yg==}", "data: {key: text}", "YQ==", "Yg=="}},
		"networking.k8s.io/v1 Ingress": {"the other backend": {
			"spec: {rules: [{host: a.example.com}]}", "spec: {defaultBackend: {resource: {kind: Bucket, name: a}}}",
			"spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}", "Bucket", "",
		}},
		"networking.k8s.io/v1 IngressClass": {"a namespace of no scope": {
			"spec: {controller: a.com/a, parameters: {kind: A, name: a, scope: Namespace, namespace: first}}", "spec: {parameters: {namespace: theirs}}",
			"spec: {controller: a.com/a, parameters: {kind: A, name: a}}", "theirs", "",
		}},
		// The server has no rule between a driver's fields but for serviceAccountTokenInSecrets, which needs Kubernetes 1.35.
		"storage.k8s.io/v1 CSIDriver": {"nothing needs the dropped tokens": {
			"spec: {tokenRequests: [{audience: vault}]}", "spec: {requiresRepublish: true}", "spec: {}", "vault", `"requiresRepublish":true`,
		}},
		"flowcontrol.apiserver.k8s.io/v1 PriorityLevelConfiguration": {"a hand above the queues": {
			queue("64"), "spec: {limited: {limitResponse: {queuing: {handSize: 9, queueLengthLimit: 77}}}}", queue("8"), `:9`, `:77`,
		}},
		"admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy": {"a condition on dropped parameters": {
			policy("paramKind: {apiVersion: v1, kind: ConfigMap},"),
			`spec: {matchConditions: [{name: needy, expression: "params != null"}, {name: free, expression: "true"}]}`, policy(""), "needy", "free",
		}},
		"admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding": {"a warning beside a denial": {
			"spec: {policyName: none, validationActions: [Audit]}", "spec: {validationActions: [Audit, Warn]}", "spec: {policyName: none, validationActions: [Audit, Deny]}", "Warn", "",
		}},
		"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration": {"the path of a dropped Service": {
			webhook("service: {namespace: a, name: a}"), "webhooks: [{name: a.example.com, clientConfig: {service: {path: /theirs}}}]", webhook("url: 'https://a.example.com'"), "theirs", "",
		}},
		"stranded.example.com/v1 Sprocket": {"a rule of its CRD": {"spec: {mode: sharded}", "spec: {shards: 3, note: theirs}", "spec: {mode: single}", "shards", "theirs"}},
	} {
		for name, c := range cases {
			apiVersion, kind, _ := strings.Cut(kind, " ")
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := c.setUp(t, apiVersion, kind)
				s.repair()
				live := body(s.get(kind, s.namespace))
				wantNoText(t, live, c.gone)
				wantText(t, live, c.kept)
			})
		}
	}
}

// setUp returns a subject with the newer manifest, whose object is named after its namespace.
func (c stranding) setUp(t *testing.T, apiVersion, kind string) *subject {
	t.Helper()
	s := newSubject(t, "")
	manifest := func(fields string) string {
		return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, s.namespace, fields)
	}
	s.manifest = manifest(c.older)
	s.repair()
	theirs := testenv.Objects(t, manifest(c.theirs))[0]
	theirs.SetNamespace(s.get(kind, s.namespace).GetNamespace())
	s.cluster.ApplyObjects(t, controller, theirs)
	s.manifest = manifest(c.newer)
	return s
}

func TestNoFieldOfAnothersGoesForAManifestThatIsInvalidByItself(t *testing.T) {
	t.Parallel()
	scaler := "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}, maxReplicas: %d}"
	s := stranding{older: fmt.Sprintf(scaler, "app", 9), theirs: "spec: {minReplicas: 7}", newer: fmt.Sprintf(scaler, "a/b", 3)}.setUp(t, "autoscaling/v2", "HorizontalPodAutoscaler")
	found := s.tryRepair()
	wantText(t, found, "spec.scaleTargetRef.name")
	wantNoText(t, found, `"path":".spec.minReplicas"`)
	wantText(t, body(s.get("HorizontalPodAutoscaler", s.namespace)), `"minReplicas":7`)
}
