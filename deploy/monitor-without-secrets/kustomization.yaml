# The monitor with no right to any Secret: kubectl apply -k deploy/monitor-without-secrets
# Helm's objects are then only audited for hand edits. RBAC cannot say "all but Secrets",
# so add the API group of each of your custom kinds to ../monitor/role.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: usercluster-monitor
resources:
- ../monitor
configMapGenerator:
- name: usercluster
  behavior: replace
  files: [config.yaml]
patches:
- target: {kind: ClusterRole}
  patch: |-
    - {op: test, path: /rules/1/resources, value: [secrets]}
    - {op: remove, path: /rules/1}
    - {op: remove, path: /rules/0}
