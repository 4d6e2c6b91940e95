replicas: 1
tag: "1"
licence: ""
metrics: true
