# Reports the drift of the cluster that it runs in, and can write nothing: kubectl apply -k deploy/monitor
# It reads every Secret, since Helm keeps its records in them. See also ../monitor-without-secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: usercluster-monitor
resources:
- ../base
- role.yaml
- service.yaml
configMapGenerator:
- name: usercluster
  files: [config.yaml]
- name: usercluster-dashboard
  files: [usercluster.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    # Grafana's sidecar looks for this label.
    labels: {grafana_dashboard: "1"}
patches:
- path: deployment.yaml
# One replica needs no Leases.
- target: {name: usercluster-leases}
  patch: |-
    $patch: delete
    kind: Role
    metadata: {name: usercluster-leases}
