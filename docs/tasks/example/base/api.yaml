apiVersion: v1
kind: ConfigMap
metadata: {name: api, namespace: shop}
data:
  timeout: 5s
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: api
          image: example.com/api
          envFrom: [{configMapRef: {name: api}}]
