apiVersion: v1
kind: Namespace
metadata:
  name: usercluster-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
