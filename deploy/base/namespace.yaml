apiVersion: v1
kind: Namespace
metadata:
  name: usercluster
  labels:
    pod-security.kubernetes.io/enforce: restricted
