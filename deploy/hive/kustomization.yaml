# Watch mode on a Hive hub: kubectl apply -k deploy/hive
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: usercluster-hive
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
      value: --only=hive-certificates
