apiVersion: v1
kind: Service
metadata:
  name: usercluster
  labels:
    app.kubernetes.io/name: usercluster
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8080"
spec:
  selector:
    app.kubernetes.io/name: usercluster
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
