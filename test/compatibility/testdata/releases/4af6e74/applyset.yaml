apiVersion: v1
data:
  password: bWFkZS11cA==
kind: Secret
metadata:
  annotations:
    usercluster.dev/footprint: v1:CbJGYU4lG8tz7WUTKejVwSZCiGnH0rQv9KxochgE
  labels:
    applyset.kubernetes.io/part-of: applyset-vxcubc0dVV6wUeHm8pmJu6Ll3GERnjEGMhEIQB0-6r8-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:password: {}
      f:metadata:
        f:annotations:
          f:usercluster.dev/footprint: {}
        f:generateName: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubectl-usercluster-manifests-shop
    operation: Apply
    time: "2027-01-02T08:47:09Z"
  name: login
  namespace: applyset-4af6e74
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    applyset.kubernetes.io/additional-namespaces: ""
    applyset.kubernetes.io/contains-group-kinds: ConfigMap,Deployment.apps,Secret,ServiceAccount
    applyset.kubernetes.io/tooling: kubectl-usercluster/v1
  labels:
    applyset.kubernetes.io/id: applyset-vxcubc0dVV6wUeHm8pmJu6Ll3GERnjEGMhEIQB0-6r8-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:applyset.kubernetes.io/additional-namespaces: {}
          f:applyset.kubernetes.io/contains-group-kinds: {}
          f:applyset.kubernetes.io/tooling: {}
        f:labels:
          f:applyset.kubernetes.io/id: {}
    manager: kubectl-usercluster-manifests-shop
    operation: Apply
    time: "2027-01-02T08:47:09Z"
  name: shop
  namespace: applyset-4af6e74
type: Opaque
---
apiVersion: v1
data:
  dropped: later
  mode: strict
kind: ConfigMap
metadata:
  annotations:
    usercluster.dev/footprint: v1:El5WTqIvG8tz7WUTKejVwSZCiGnH0rQv6Hx3Jas99KxochgE
  labels:
    applyset.kubernetes.io/part-of: applyset-vxcubc0dVV6wUeHm8pmJu6Ll3GERnjEGMhEIQB0-6r8-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:dropped: {}
        f:mode: {}
      f:metadata:
        f:annotations:
          f:usercluster.dev/footprint: {}
        f:generateName: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubectl-usercluster-manifests-shop
    operation: Apply
    time: "2027-01-02T08:47:09Z"
  name: settings
  namespace: applyset-4af6e74
---
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    usercluster.dev/footprint: v1:G8tz7WUTKejVwSZCiGnH0rQv
  labels:
    applyset.kubernetes.io/part-of: applyset-vxcubc0dVV6wUeHm8pmJu6Ll3GERnjEGMhEIQB0-6r8-v1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:usercluster.dev/footprint: {}
        f:generateName: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
    manager: kubectl-usercluster-manifests-shop
    operation: Apply
    time: "2027-01-02T08:47:09Z"
  name: retired
  namespace: applyset-4af6e74
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    usercluster.dev/footprint: v1:BCgWMVXLDwam1UtkG8tz7WUTKejVwSZCXcMjEoOniGnH0rQvigGJUAX9j7_IKrBIpcVdrYSfyrb4avq90KUAUQFz0U889mz35AFpRp0F97DDdhsT-0dtird5
  labels:
    applyset.kubernetes.io/part-of: applyset-vxcubc0dVV6wUeHm8pmJu6Ll3GERnjEGMhEIQB0-6r8-v1
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:usercluster.dev/footprint: {}
        f:generateName: {}
        f:labels:
          f:applyset.kubernetes.io/part-of: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:image: {}
                f:name: {}
    manager: kubectl-usercluster-manifests-shop
    operation: Apply
    time: "2027-01-02T08:47:09Z"
  name: shop
  namespace: applyset-4af6e74
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: shop
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
      - image: shop:1
        imagePullPolicy: IfNotPresent
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
