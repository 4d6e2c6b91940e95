# The shop, as somebody wrote it by hand.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web, tier: 'front'}
  annotations:
    example.com/owner: "team shop"   # paged at night
spec:
  replicas: 2 # enough for a weekday
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: "shop/web:1.4"
          args: [--port, "8080", --verbose]
          env:
            # Read at the start only.
            - name: MODE
              value: strict
            - {name: WORKERS, value: "4"}
          ports:
            - name: http
              containerPort: 8080
              protocol: TCP
          resources:
            limits:
              memory: 1024Mi

        - name: proxy
          image: shop/proxy:2
          command:
            - proxy
            - --upstream=localhost:8080 # the app
      tolerations:
        - key: pool
          operator: Exists
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports:
  - name: http # behind the ingress
    port: 80
    protocol: TCP
    targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
    name: web
data:
    mode: 'on'
    nginx.conf: |
        server {
          listen 80;
        }
    flags.json: '{"checkout": "stable", "search": true}'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: web
rules:
# What the app reads.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list]
- apiGroups: [""]
  resources:
  - events
  verbs:
  - create
