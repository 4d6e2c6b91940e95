resources: [../../base]
images:
  - name: example.com/api
    newTag: 1.5.0
