resources: [../../base]
images:
  - name: example.com/api
    newTag: 1.4.0 # Promoted from staging.
