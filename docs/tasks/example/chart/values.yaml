replicas: 3
checkout: stable
