# Pod templates. See driftCase in cases_test.go for the format.
anchors:
  selector: &selector {matchLabels: {app: app}}
  labels: &labels {labels: {app: app}}
  app: &app {name: app, image: "app:1"}
  plain: &plain
    apiVersion: apps/v1
    kind: Deployment
    spec: {selector: *selector, template: {metadata: *labels, spec: {containers: [*app]}}}
  rich: &rich
    apiVersion: apps/v1
    kind: Deployment
    spec:
      replicas: 2
      selector: *selector
      template:
        metadata: *labels
        spec:
          serviceAccountName: app
          nodeSelector: {pool: a}
          tolerations: [{key: dedicated, operator: Exists}]
          containers:
          - <<: *app
            args: [--a, --b]
            env: [{name: A, value: a}, {name: B, value: "$(A)"}, {name: EMPTY, value: ""}]
            ports: [{name: http, containerPort: 80}]
            resources: {limits: {cpu: 0.5}, requests: {cpu: 0.0001}}
            readinessProbe: {httpGet: {port: http}}
            volumeMounts: [{name: config, mountPath: /etc/app}]
          volumes:
          - {name: config, configMap: {name: app}}
          - {name: scratch}
          - name: token
            projected:
              sources:
              - serviceAccountToken: {path: token}
              - downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: app, resource: limits.cpu}}]}
  twice: &twice
    apiVersion: apps/v1
    kind: Deployment
    spec:
      selector: *selector
      template:
        metadata: *labels
        spec: {containers: [{<<: *app, env: [{name: A, value: one}, {name: B, value: b}, {name: A, value: two}]}]}
cases:
- {name: made-by-us, object: *rich}
- {name: made-by-kubectl-create, object: *rich, madeBy: kubectl-create}
- {name: made-by-helm, object: *rich, madeBy: helm}
- name: helm-made-more
  object: *plain
  madeBy: helm
  older: {spec: {minReadySeconds: 5}}
- name: client-side-apply-made-more
  object: *plain
  madeBy: kubectl-client-side-apply
  older: {spec: {minReadySeconds: 5}}
  drift: [.spec.minReadySeconds]
- name: fields-dropped-from-the-manifest
  object: *plain
  older:
    metadata: {labels: {retired: "yes"}}
    spec: {template: {spec: {serviceAccountName: retired, containers: [{<<: *app, env: [{name: retired}], livenessProbe: {exec: {command: [retired]}}}]}}}
  drift:
  - .metadata.labels.retired
  - .spec.template.spec.containers[name=app].env[name=retired]
  - .spec.template.spec.containers[name=app].livenessProbe
  - .spec.template.spec.serviceAccount
  - .spec.template.spec.serviceAccountName
  gone: [retired, livenessProbe]
- {name: repeated-env, object: *twice}
- name: repeated-env-changed
  object: *twice
  undone: [{json: [{op: replace, path: /spec/template/spec/containers/0/env/2/value, value: x}]}]
  drift: [".spec.template.spec.containers[name=app].env[name=A].value"]
- name: env-shadowed-by-a-repeat
  object: *rich
  undone: [{json: [{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: A, value: x}}]}]
  drift: [".spec.template.spec.containers[name=app].env[name=A]"]
- name: env-reordered
  object: *rich
  undone: [{json: [{op: move, from: /spec/template/spec/containers/0/env/0, path: /spec/template/spec/containers/0/env/1}]}]
  drift: [".spec.template.spec.containers[name=app].env"]
- name: empty-env-filled
  object: *rich
  undone: [{json: [{op: add, path: /spec/template/spec/containers/0/env/2/value, value: x}]}]
  drift: [".spec.template.spec.containers[name=app].env[name=EMPTY].value"]
- name: probe-added
  object: *plain
  undone: [{patch: {spec: {template: {spec: {containers: [{name: app, livenessProbe: {httpGet: {port: 80}}}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].livenessProbe"]
- name: probe-added-by-apply
  object: *plain
  undone: [{by: kubectl, apply: {spec: {template: {spec: {containers: [{name: app, livenessProbe: {httpGet: {port: 80}}}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].livenessProbe"]
- name: probe-default-changed
  object: *rich
  undone: [{by: k9s, patch: {spec: {template: {spec: {containers: [{name: app, readinessProbe: {periodSeconds: 99}}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].readinessProbe.periodSeconds"]
- name: privileged-added
  object: *plain
  undone: [{by: Mozilla, patch: {spec: {template: {spec: {securityContext: {runAsUser: 0}, containers: [{name: app, securityContext: {privileged: true}}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].securityContext", .spec.template.spec.securityContext.runAsUser]
- name: host-path-mounted
  object: *rich
  undone: [{patch: {spec: {template: {spec: {volumes: [{name: host, hostPath: {path: /}}], containers: [{name: app, volumeMounts: [{name: host, mountPath: /host}]}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].volumeMounts[mountPath=/host]", ".spec.template.spec.volumes[name=host]"]
- name: volume-source-swapped
  object: *rich
  undone: [{json: [{op: replace, path: /spec/template/spec/volumes/0, value: {name: config, secret: {secretName: x}}}]}]
  drift: [".spec.template.spec.volumes[name=config].configMap", ".spec.template.spec.volumes[name=config].secret"]
- name: mount-moved
  object: *rich
  undone: [{json: [{op: replace, path: /spec/template/spec/containers/0/volumeMounts/0/mountPath, value: /x}]}]
  drift: [".spec.template.spec.containers[name=app].volumeMounts[mountPath=/etc/app]", ".spec.template.spec.containers[name=app].volumeMounts[mountPath=/x]"]
- name: port-renumbered-by-a-controller
  object: *rich
  undone: [{by: operator, json: [{op: replace, path: /spec/template/spec/containers/0/ports/0/containerPort, value: 81}]}]
  drift: [".spec.template.spec.containers[name=app].ports[containerPort=80,protocol=TCP]", ".spec.template.spec.containers[name=app].ports[containerPort=81,protocol=TCP]"]
- name: container-renamed
  object: *plain
  undone: [{json: [{op: replace, path: /spec/template/spec/containers/0/name, value: other}]}]
  drift: [".spec.template.spec.containers[name=app]", ".spec.template.spec.containers[name=other]"]
- name: added-container-touched-by-a-controller
  object: *plain
  undone:
  - patch: {spec: {template: {spec: {containers: [{name: debug, image: "debug:1"}]}}}}
  - {by: operator, patch: {spec: {template: {spec: {containers: [{name: debug, env: [{name: PROXY, value: x}]}]}}}}}
  drift: [".spec.template.spec.containers[name=debug]"]
- name: env-added-to-an-injected-container
  object: *plain
  kept: [{patch: {spec: {template: {spec: {containers: [{name: mesh, image: "mesh:1"}]}}}}}]
  undone: [{patch: {spec: {template: {spec: {containers: [{name: mesh, env: [{name: DEBUG, value: x}]}]}}}}}]
  drift: [".spec.template.spec.containers[name=mesh].env[name=DEBUG]"]
- name: scheduling-widened
  object: *rich
  undone:
  - json: [{op: add, path: /spec/template/spec/tolerations/-, value: {operator: Exists}}, {op: add, path: /spec/template/spec/nodeSelector/zone, value: b}]
  drift: [.spec.template.spec.nodeSelector.zone, ".spec.template.spec.tolerations[1]"]
- name: command-and-affinity-added
  object: *plain
  undone:
  - patch:
      spec:
        template:
          spec:
            containers: [{name: app, command: [sleep, inf]}]
            affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
  drift: [.spec.template.spec.affinity, ".spec.template.spec.containers[name=app].command"]
- name: limit-added-beside-an-autoscalers-request
  object: *plain
  kept: [{patch: {spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 10m}}}]}}}}}]
  undone: [{by: kubectl-set, patch: {spec: {template: {spec: {containers: [{name: app, resources: {limits: {cpu: "1"}}}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].resources.limits.cpu"]
- name: service-account-set
  object: *plain
  undone: [{by: kubectl-set, patch: {spec: {template: {spec: {serviceAccountName: admin}}}}}]
  drift: [.spec.template.spec.serviceAccount, .spec.template.spec.serviceAccountName]
- name: old-spelling-of-service-account
  object: {<<: *plain, spec: {selector: *selector, template: {metadata: *labels, spec: {serviceAccount: app, containers: [*app]}}}}
  madeBy: kubectl-create
- name: scaled-by-a-person
  object: *rich
  undone: [{by: kubectl, subresource: scale, patch: {spec: {replicas: 0}}}]
  drift: [.spec.replicas]
- name: paused-and-labelled-beside-a-restart
  object: *plain
  kept:
  - {by: kubectl-rollout, patch: {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}}
  - {by: kubectl-label, patch: {metadata: {labels: {team: a}}}}
  undone: [{by: kubectl-rollout, patch: {spec: {paused: true, template: {metadata: {annotations: {note: x}}}}}}]
  drift: [.spec.paused, .spec.template.metadata.annotations.note]
- name: strategy-switched-to-recreate
  object: *plain
  undone: [{json: [{op: replace, path: /spec/strategy, value: {type: Recreate}}]}]
  drift: [.spec.strategy.rollingUpdate, .spec.strategy.type]
- name: pull-policy-after-a-new-tag
  object: *plain
  older: {spec: {template: {spec: {containers: [{name: app, image: "app:latest"}]}}}}
  drift: [".spec.template.spec.containers[name=app].image", ".spec.template.spec.containers[name=app].imagePullPolicy"]
  gone: ['"imagePullPolicy":"Always"']
- name: old-spelling-of-service-account-changed
  object: {<<: *plain, spec: {selector: *selector, template: {metadata: *labels, spec: {serviceAccount: app, containers: [*app]}}}}
  older: {spec: {template: {spec: {serviceAccount: retired}}}}
  drift: [.spec.template.spec.serviceAccount, .spec.template.spec.serviceAccountName]
  gone: [retired]
- name: replicas-dropped-for-an-autoscaler
  object: *plain
  older: {spec: {replicas: 3}}
  kept: [{by: kube-controller-manager, subresource: scale, patch: {spec: {replicas: 5}}}]
- name: repeated-ports
  object:
    <<: *plain
    spec:
      selector: *selector
      template: {metadata: *labels, spec: {containers: [{<<: *app, ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80}, {containerPort: 80, protocol: UDP}]}]}}
  undone: [{json: [{op: remove, path: /spec/template/spec/containers/0/ports/1}]}]
  drift: [".spec.template.spec.containers[name=app].ports[containerPort=80,protocol=TCP]"]
- name: env-added-beside-repeats
  object: *twice
  kept: [{json: [{op: add, path: /spec/template/spec/containers/0/env/0, value: {name: INJECTED}}]}]
  undone: [{json: [{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: DEBUG}}]}]
  drift: [".spec.template.spec.containers[name=app].env[name=DEBUG]"]
- name: injected-env-overwritten
  object: *plain
  older: {}
  undone:
  - {by: operator, patch: {spec: {template: {spec: {containers: [{name: app, env: [{name: PROXY, value: a}]}]}}}}}
  - patch: {spec: {template: {spec: {containers: [{name: app, env: [{name: PROXY, value: mine}]}]}}}}
  drift: [".spec.template.spec.containers[name=app].env[name=PROXY].value"]
  gone: [mine]
- name: env-from-and-hook-added
  object: *plain
  undone: [{patch: {spec: {template: {spec: {containers: [{name: app, envFrom: [{secretRef: {name: a}}], lifecycle: {preStop: {httpGet: {port: 80}}}}]}}}}}]
  drift: [".spec.template.spec.containers[name=app].envFrom", ".spec.template.spec.containers[name=app].lifecycle"]
- name: same-default-written-out
  object: *plain
  kept: [{by: kubectl, apply: {spec: {revisionHistoryLimit: 10, template: {spec: {dnsPolicy: ClusterFirst}}}}}]
- name: same-quantity-written-otherwise
  object: *rich
  kept: [{by: kubectl-set, patch: {spec: {template: {spec: {containers: [{name: app, resources: {limits: {cpu: 500m}}}]}}}}}]
- name: surge-changed
  object: *plain
  undone: [{patch: {spec: {strategy: {rollingUpdate: {maxSurge: 3}}}}}]
  drift: [.spec.strategy.rollingUpdate.maxSurge]
- name: probe-swapped-by-a-controller
  object: *rich
  undone: [{by: operator, json: [{op: replace, path: /spec/template/spec/containers/0/readinessProbe, value: {exec: {command: [a]}}}]}]
  drift: [".spec.template.spec.containers[name=app].readinessProbe.exec", ".spec.template.spec.containers[name=app].readinessProbe.httpGet"]
- name: every-volume-source-by-kubectl
  madeBy: kubectl-create
  object:
    <<: *plain
    spec:
      selector: *selector
      template:
        metadata: *labels
        spec:
          containers: [{<<: *app, livenessProbe: {grpc: {port: 1}}, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}]
          volumes:
          - {name: a, emptyDir: {sizeLimit: 1024Mi, medium: ""}}
          - {name: b, hostPath: {path: /}}
          - {name: c, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1G}}}}}}
          - {name: d, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 0}}
          - {name: e, azureDisk: {diskName: a, diskURI: "https://a.blob.example.com/b/c.vhd"}}
          - {name: f, rbd: {monitors: [a], image: a}}
          - {name: g, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
