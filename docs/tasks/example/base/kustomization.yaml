resources: [namespace.yaml, api.yaml]
