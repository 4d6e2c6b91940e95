anchors:
  map: &map {apiVersion: v1, kind: ConfigMap, data: {a: one, empty: ""}}
  secret: &secret {apiVersion: v1, kind: Secret, stringData: {a: one, empty: ""}}
  role: &role {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  hook: &hook
    name: a.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: a, name: b}}
    rules: [{apiGroups: [absent.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
  hooks: &hooks {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [*hook]}
  class: &class {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk, parameters: {type: ssd}}
cases:
- name: key-added-to-an-empty-map
  object: {apiVersion: v1, kind: ConfigMap}
  undone: [{patch: {data: {a: b}, binaryData: {c: ZA==}}}]
  drift: [.binaryData.c, .data.a]
- name: empty-key-removed
  object: *map
  undone: [{patch: {data: {empty: null}}}]
  drift: [.data.empty]
- name: key-moved-to-binary-data
  object: *map
  undone: [{patch: {data: {a: null}, binaryData: {a: ZA==}}}]
  drift: [.binaryData.a, .data.a]
- name: immutable-map-changed
  object: {<<: *map, immutable: true}
  older: {data: {a: zero}}
  drift: [.data.a]
  recreate: true
- name: immutable-map-relabelled
  object: {<<: *map, immutable: true, metadata: {labels: {a: b}}}
  undone: [{patch: {metadata: {labels: {a: c}}}}]
  drift: [.metadata.labels.a]
- name: map-frozen-by-a-person
  object: *map
  undone: [{patch: {immutable: true}}]
  drift: [.immutable]
  recreate: true
- {name: secret-by-kubectl, object: *secret, madeBy: kubectl-create}
- {name: wrapped-base64, object: {apiVersion: v1, kind: Secret, data: {a: "b25l\ndHdv\n"}}}
- name: secret-key-applied-as-string-data
  object: *secret
  kept: [{apply: {stringData: {token: t}}}]
  undone: [{by: kubectl, apply: {stringData: {b: two}}}]
  drift: [.data.b]
- name: secret-key-dropped-from-the-manifest
  object: *secret
  older: {stringData: {retired: x}}
  drift: [.data.retired]
  gone: [retired]
- name: pull-secret-added-to-an-account
  object: {apiVersion: v1, kind: ServiceAccount}
  kept: [{by: kube-controller-manager, patch: {secrets: [{name: token}]}}]
  undone: [{patch: {imagePullSecrets: [{name: mine}], automountServiceAccountToken: false}}]
  drift: [.automountServiceAccountToken, .imagePullSecrets]
- name: verb-added
  object: *role
  undone: [{json: [{op: add, path: /rules/0/verbs/-, value: delete}]}]
  drift: [".rules[0].verbs[1]"]
- name: resource-names-dropped
  object: {<<: *role, rules: [{apiGroups: [""], resources: [secrets], resourceNames: [a], verbs: [get]}]}
  undone: [{json: [{op: remove, path: /rules/0/resourceNames}]}]
  drift: [".rules[0].resourceNames"]
- name: rule-added-to-empty-rules-by-a-controller
  object: {<<: *role, rules: []}
  undone: [{by: operator, patch: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}}]
  drift: [.rules]
- name: role-made-aggregated
  object: {<<: *role, kind: ClusterRole}
  undone: [{patch: {aggregationRule: {clusterRoleSelectors: [{}]}}}]
  drift: [.aggregationRule]
- name: limit-range-defaults
  object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {example.com/a: 2}, min: {example.com/b: 0}}, {type: PersistentVolumeClaim, max: {storage: 1Ti}}]}}
- name: quota-raised
  object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {count/things.example.com: 1000}}}
  undone: [{patch: {spec: {hard: {count/things.example.com: 2k}}}}]
  drift: ['.spec.hard["count/things.example.com"]']
- {name: namespace-by-kubectl, object: {apiVersion: v1, kind: Namespace}, madeBy: kubectl-create}
- name: namespace-label-removed
  object: {apiVersion: v1, kind: Namespace, metadata: {labels: {team: a}}, spec: {}}
  undone: [{patch: {metadata: {labels: {team: null}}}}]
  drift: [.metadata.labels.team]
- {name: webhook-by-kubectl, object: *hooks, madeBy: kubectl-create}
- name: webhook-weakened
  object: *hooks
  kept: [{by: cainjector, patch: {webhooks: [{name: a.example.com, clientConfig: {caBundle: YQ==}}]}}]
  undone: [{patch: {webhooks: [{name: a.example.com, failurePolicy: Ignore, namespaceSelector: {matchLabels: {a: b}}}]}}]
  drift: [".webhooks[name=a.example.com].failurePolicy", ".webhooks[name=a.example.com].namespaceSelector.matchLabels.a"]
- name: empty-ca-bundle-injected
  object: {<<: *hooks, webhooks: [{<<: *hook, clientConfig: {caBundle: "", service: {namespace: a, name: b}}}]}
  kept: [{by: cainjector, patch: {webhooks: [{name: a.example.com, clientConfig: {caBundle: YQ==}}]}}]
- name: admission-policy-by-kubectl
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [absent.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]}
      validations: [{expression: "true"}]
  madeBy: kubectl-create
- name: storage-class-parameters
  object: *class
  older: {parameters: {type: hdd}}
  drift: [.parameters.type]
  recreate: true
- name: priority-value
  object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10}
  older: {value: 5}
  drift: [.value]
  recreate: true
- name: flow-schema-by-kubectl
  object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {priorityLevelConfiguration: {name: catch-all}}}
  madeBy: kubectl-create
- name: priority-level-by-kubectl
  object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
  madeBy: kubectl-create
- {name: csi-driver-by-kubectl, object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {}}, madeBy: kubectl-create}
- name: last-key-removed-and-another-added
  object: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
  undone: [{patch: {data: null}}, {patch: {data: {c: d}}}]
  drift: [.data.a, .data.c]
- name: key-of-a-person-taken-over-by-a-controller
  object: *map
  kept: [{by: kubectl-edit, patch: {data: {c: d}}}, {patch: {data: {c: e}}}]
- name: json-value-changed
  object: {<<: *map, data: {a.json: '{"a": 1, "b": 2}', b.json: '{"a": 1}'}}
  undone: [{patch: {data: {a.json: '{"a": 1, "b": 3}', b.json: '{"a":1}'}}}]
  drift: ['.data["a.json"].b', '.data["b.json"]']
- name: finalizers-and-owners-of-others
  object: {<<: *map, metadata: {finalizers: [example.com/ours]}}
  kept: [{json: [{op: add, path: /metadata/finalizers/0, value: example.com/theirs}, {op: add, path: /metadata/ownerReferences, value: [{apiVersion: v1, kind: Pod, name: a, uid: a}]}]}]
- name: token-filled-in
  object: {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: default}}}
  kept: [{by: kube-controller-manager, patch: {data: {token: YQ==}}}]
- name: subjects-reordered
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    roleRef: {kind: Role, name: a}
    subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: b}]
  undone: [{json: [{op: move, from: /subjects/1, path: /subjects/0}]}]
  drift: [".subjects[0]", ".subjects[1]"]
- name: aggregation-widened
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}
  kept: [{by: clusterrole-aggregation-controller, apply: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}}]
  undone: [{json: [{op: add, path: /aggregationRule/clusterRoleSelectors/-, value: {matchLabels: {c: d}}}]}]
  drift: [".aggregationRule.clusterRoleSelectors[1]"]
- name: webhook-added
  object: *hooks
  undone: [{patch: {webhooks: [{<<: *hook, name: b.example.com}]}}]
  drift: [".webhooks[name=b.example.com]"]
- name: runtime-class-handler
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: new}
  older: {handler: old}
  drift: [.handler]
  recreate: true
- name: lease-renewed
  object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {leaseDurationSeconds: 15}}
  kept: [{patch: {spec: {holderIdentity: a, renewTime: "2026-01-02T03:04:05.000000Z"}}}]
- {name: blank-key-by-kubectl, object: {apiVersion: v1, kind: ConfigMap, data: {a: null, b: c}}, madeBy: kubectl-create}
- {name: blank-secret-key-by-kubectl, object: {apiVersion: v1, kind: Secret, stringData: {a: null, b: c}}, madeBy: kubectl-create}
- name: key-named-like-a-field-of-pods
  object: *map
  undone: [{patch: {data: {ephemeralContainers: a}}}]
  drift: [.data.ephemeralContainers]
