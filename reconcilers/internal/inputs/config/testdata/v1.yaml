# Every key of version 1. Each later release must read this file, so never change it.
apiVersion: usercluster.dev/v1
kind: Config
sources:
  - kustomize: overlays/{cluster}
  - kustomize: regions/{label:example.com/region}
    namespace: edge
  - files: [policies/, quota.yaml]
    recursive: true
    namespace: policy
    clusters: env=prod
  - from: helm
ignore:
  - {kind: ConfigMap, name: "ca-*", namespace: web, paths: [.data.bundle]}
  - {kind: Job, name: migrate, reason: runs once, clusters: env!=prod}
managers:
  people: [portal]
  deployers: [release-bot]
  controllers: [curl]
sensitiveLabels: [example.com/admin, policy.example.com/*]
