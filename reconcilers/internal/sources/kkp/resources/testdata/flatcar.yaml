# What KKP v2.31.0 keeps for Flatcar, with an update window and another registry.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: flatcar-linux-update-operator-sa, namespace: kube-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: flatcar-linux-update-agent, namespace: kube-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: flatcar-linux-update-operator, namespace: kube-system}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [flatcar-linux-update-operator-lock], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [flatcar-linux-update-operator-lock], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flatcar-linux-update-operator}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flatcar-linux-update-agent}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, delete]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: flatcar-linux-update-operator, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flatcar-linux-update-operator}
subjects: [{kind: ServiceAccount, namespace: kube-system, name: flatcar-linux-update-operator-sa}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: flatcar-linux-update-agent, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flatcar-linux-update-agent}
subjects: [{kind: ServiceAccount, namespace: kube-system, name: flatcar-linux-update-agent}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flatcar-linux-update-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flatcar-linux-update-operator}
subjects: [{kind: ServiceAccount, namespace: kube-system, name: flatcar-linux-update-operator-sa}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flatcar-linux-update-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flatcar-linux-update-agent}
subjects: [{kind: ServiceAccount, namespace: kube-system, name: flatcar-linux-update-agent}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flatcar-linux-update-operator, namespace: kube-system}
spec:
  replicas: 1
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 25%}}
  revisionHistoryLimit: 2
  selector: {matchLabels: {app.kubernetes.io/name: flatcar-linux-update-operator}}
  template:
    metadata: {labels: {app.kubernetes.io/name: flatcar-linux-update-operator}}
    spec:
      serviceAccountName: flatcar-linux-update-operator-sa
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: update-operator
        image: mirror.example.com/flatcar/flatcar-linux-update-operator:v0.9.0
        command: [/bin/update-operator]
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: UPDATE_OPERATOR_REBOOT_WINDOW_START, value: "Mon 04:00"}
        - {name: UPDATE_OPERATOR_REBOOT_WINDOW_LENGTH, value: 1h}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: flatcar-linux-update-agent, namespace: kube-system}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  revisionHistoryLimit: 2
  selector: {matchLabels: {app.kubernetes.io/name: flatcar-linux-update-agent}}
  template:
    metadata: {labels: {app.kubernetes.io/name: flatcar-linux-update-agent}}
    spec:
      serviceAccountName: flatcar-linux-update-agent
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      nodeSelector: {x-kubernetes.io/distribution: flatcar}
      tolerations: [{operator: Exists, effect: NoSchedule}, {operator: Exists, effect: NoExecute}]
      containers:
      - name: update-agent
        image: mirror.example.com/flatcar/flatcar-linux-update-operator:v0.9.0
        command: [/bin/update-agent]
        securityContext: {runAsUser: 0}
        env:
        - {name: UPDATE_AGENT_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        volumeMounts:
        - {name: var-run-dbus, mountPath: /var/run/dbus}
        - {name: etc-flatcar, mountPath: /etc/flatcar}
        - {name: usr-share-flatcar, mountPath: /usr/share/flatcar}
        - {name: etc-os-release, mountPath: /etc/os-release}
      volumes:
      - {name: var-run-dbus, hostPath: {path: /var/run/dbus}}
      - {name: etc-flatcar, hostPath: {path: /etc/flatcar}}
      - {name: usr-share-flatcar, hostPath: {path: /usr/share/flatcar}}
      - {name: etc-os-release, hostPath: {path: /etc/os-release}}
