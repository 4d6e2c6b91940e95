apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usercluster-hive-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usercluster-hive-read}
subjects: [{kind: ServiceAccount, namespace: usercluster-hive, name: usercluster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usercluster-hive-write}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usercluster-hive-write}
subjects: [{kind: ServiceAccount, namespace: usercluster-hive, name: usercluster}]
