apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usercluster-cluster-api-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usercluster-cluster-api-read}
subjects: [{kind: ServiceAccount, namespace: usercluster-cluster-api, name: usercluster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usercluster-cluster-api-write}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usercluster-cluster-api-write}
subjects: [{kind: ServiceAccount, namespace: usercluster-cluster-api, name: usercluster}]
