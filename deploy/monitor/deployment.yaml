apiVersion: apps/v1
kind: Deployment
metadata:
  name: usercluster
spec:
  replicas: 1
  template:
    spec:
      containers:
      - name: usercluster
        args:
        - diff
        - --watch
        - --config=/etc/usercluster/config.yaml
        - --hand-made
        - --output=json
        - --metrics-address=:8080
        - --health-address=:8081
        volumeMounts:
        - name: config
          mountPath: /etc/usercluster
          readOnly: true
      volumes:
      - name: config
        configMap:
          name: usercluster
