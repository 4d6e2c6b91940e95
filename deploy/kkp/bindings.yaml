apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usercluster-kkp-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usercluster-kkp-read}
subjects: [{kind: ServiceAccount, namespace: usercluster-kkp, name: usercluster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usercluster-kkp-write}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usercluster-kkp-write}
subjects: [{kind: ServiceAccount, namespace: usercluster-kkp, name: usercluster}]
