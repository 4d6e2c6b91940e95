apiVersion: usercluster.dev/v1
kind: Config
sources:
  - kustomize: overlays/{cluster}
  - from: all
