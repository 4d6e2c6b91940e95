# Watch mode on a KKP master: kubectl apply -k deploy/kkp
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: usercluster-kkp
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
      value: --only=kkp-ssh-keys,kkp-controller,kkp-resources
