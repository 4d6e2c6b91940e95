# Who may get in, as KKP v2.28.2 and later have it.
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: cluster-admin, labels: {component: userClusterRole}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: edit, labels: {component: userClusterRole}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: view, labels: {component: userClusterRole}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:kubermatic:owners"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubermatic:owners"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: owners}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:kubermatic:owners"}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:kubermatic:editors"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubermatic:editors"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: editors}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:kubermatic:editors"}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:kubermatic:viewers"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubermatic:viewers"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: viewers}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:kubermatic:viewers"}
rules:
- {verbs: &view [list, get, watch], apiGroups: [cluster.k8s.io], resources: [machinedeployments, machinesets, machines]}
- {verbs: *view, apiGroups: [apps.kubermatic.k8c.io], resources: [applicationinstallations]}
- verbs: *view
  apiGroups: [""]
  resources: [configmaps, endpoints, persistentvolumeclaims, pods, replicationcontrollers, replicationcontrollers/scale, serviceaccounts, services, nodes, namespaces]
- verbs: *view
  apiGroups: [""]
  resources: [bindings, events, limitranges, namespaces/status, pods/log, pods/status, replicationcontrollers/status, resourcequotas, resourcequotas/status]
- verbs: *view
  apiGroups: [apps]
  resources: [controllerrevisions, daemonsets, deployments, deployments/scale, replicasets, replicasets/scale, statefulsets, statefulsets/scale]
- {verbs: *view, apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
- {verbs: *view, apiGroups: [batch], resources: [cronjobs, jobs]}
- {verbs: *view, apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies]}
- {verbs: *view, apiGroups: [templates.gatekeeper.sh], resources: [constrainttemplates]}
- {verbs: *view, apiGroups: [constraints.gatekeeper.sh], resources: ["*"]}
- {verbs: *view, apiGroups: [config.gatekeeper.sh], resources: [configs]}
- {verbs: *view, apiGroups: [velero.io], resources: [backups, restores, schedules]}
