apiVersion: v1
kind: ServiceAccount
metadata:
  name: usercluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: usercluster-leases
rules:
# One Lease for each shard, and one for each replica.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: usercluster-leases
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: usercluster-leases
subjects:
- kind: ServiceAccount
  name: usercluster
