apiVersion: v1
data:
  password: bWFkZS11cA==
kind: Secret
metadata:
  annotations:
    usercluster.dev/footprint: v1:DRr8AiIFc0bGjBYikNZg641f
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:password: {}
      f:metadata:
        f:annotations:
          f:usercluster.dev/footprint: {}
    manager: pipeline
    operation: Apply
    time: "2027-01-02T08:47:11Z"
  name: login
  namespace: guest-4af6e74
type: Opaque
---
apiVersion: v1
data:
  dropped: later
  mode: strict
kind: ConfigMap
metadata:
  annotations:
    usercluster.dev/footprint: v1:c0bGjBYikNZg641f6a0WgoxL8LvUooAY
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
    manager: pipeline
    operation: Apply
    time: "2027-01-02T08:47:11Z"
  name: settings
  namespace: guest-4af6e74
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    usercluster.dev/footprint: v1:CLQlrn5qG0MKZ9vxMyFB5iDOPErYVnZwQkwcrgApTfeP_R74ZT-dAYYdcsnHksgLc0bGjBYih836Br_J2qd0LbIo7ofrb8ks8DZllaBo
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:usercluster.dev/footprint: {}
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
    manager: pipeline
    operation: Apply
    time: "2027-01-02T08:47:11Z"
  name: shop
  namespace: guest-4af6e74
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
