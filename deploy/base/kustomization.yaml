# Watch mode with no rights on any cluster. Apply one of the directories beside this one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: usercluster-system
resources:
- namespace.yaml
- identity.yaml
- deployment.yaml
