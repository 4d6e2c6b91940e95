# Watch mode on a Cluster API management cluster: kubectl apply -k deploy/cluster-api
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: usercluster-cluster-api
resources:
- ../base
- roles.yaml
- bindings.yaml
patches:
- target:
    kind: Deployment
  patch: |-
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --only=crit-bootstrap
