# The config file of each release's repair as a guest. Pinned reports depend on it, so do not edit it.
apiVersion: usercluster.dev/v1
kind: Config
ignore:
- {kind: Deployment, name: shop, paths: [".spec.template.spec.containers[name=app].image"], reason: set by the pipeline}
