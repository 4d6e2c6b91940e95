# Watch mode with no rights on any cluster. Apply one of the directories beside this one:
# each takes a namespace of its own, so that they can run side by side.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- identity.yaml
- deployment.yaml
