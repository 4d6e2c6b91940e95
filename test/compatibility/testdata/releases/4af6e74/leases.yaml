apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  managedFields:
  - apiVersion: coordination.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:acquireTime: {}
        f:holderIdentity: {}
        f:leaseDurationSeconds: {}
        f:leaseTransitions: {}
        f:renewTime: {}
    manager: kubectl-usercluster
    operation: Update
    time: "2027-01-02T08:47:11Z"
  name: kubectl-usercluster-0
  namespace: leases-4af6e74
spec:
  acquireTime: "2027-01-02T08:47:11.676222Z"
  holderIdentity: released
  leaseDurationSeconds: 8
  leaseTransitions: 0
  renewTime: "2027-01-02T08:47:11.736568Z"
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  managedFields:
  - apiVersion: coordination.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:acquireTime: {}
        f:holderIdentity: {}
        f:leaseDurationSeconds: {}
        f:leaseTransitions: {}
        f:renewTime: {}
    manager: kubectl-usercluster
    operation: Update
    time: "2027-01-02T08:47:10Z"
  name: kubectl-usercluster-1
  namespace: leases-4af6e74
spec:
  acquireTime: "2027-01-02T08:47:10.871543Z"
  holderIdentity: released
  leaseDurationSeconds: 8
  leaseTransitions: 0
  renewTime: "2027-01-02T08:47:10.944198Z"
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    usercluster.dev/terms: diff --contexts=pinned --filename=testdata/scenario/installed.yaml
      --namespace=leases-4af6e74 --shards=2
  labels:
    usercluster.dev/replica-of: kubectl-usercluster
  managedFields:
  - apiVersion: coordination.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:usercluster.dev/terms: {}
        f:labels:
          f:usercluster.dev/replica-of: {}
      f:spec:
        f:acquireTime: {}
        f:holderIdentity: {}
        f:leaseDurationSeconds: {}
        f:renewTime: {}
    manager: kubectl-usercluster
    operation: Apply
    time: "2027-01-02T08:47:11Z"
  name: kubectl-usercluster-replica-d29eae1372c3
  namespace: leases-4af6e74
spec:
  acquireTime: "2027-01-02T08:47:09.497398Z"
  holderIdentity: released
  leaseDurationSeconds: 8
  renewTime: "2027-01-02T08:47:11.664533Z"
