apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              size: {type: integer, default: 1}
              ratio: {type: number}
              enabled: {type: boolean}
              note: {type: string}
              class:
                type: string
                x-kubernetes-validations: [{rule: self == oldSelf, message: class is immutable}]
              policy:
                type: object
                default: {}
                properties:
                  retries: {type: integer, default: 3}
                  mode: {type: string}
              zone:
                type: string
                x-kubernetes-validations: [{rule: self == oldSelf}]
              capacity:
                type: integer
                x-kubernetes-validations: [{rule: self >= oldSelf, message: capacity cannot be changed to a smaller value}]
              release:
                type: integer
                x-kubernetes-validations: [{rule: self >= oldSelf, messageExpression: "'the release cannot be changed to an older one'"}]
              zones:
                type: array
                maxItems: 8
                items: {type: string, maxLength: 8}
                x-kubernetes-validations: [{rule: "oldSelf.all(zone, zone in self)", message: existing zones are immutable}]
              region:
                type: string
                x-kubernetes-validations: [{rule: "size(oldSelf) > 0 ? self == oldSelf : true", message: the region is immutable once set}]
              image:
                type: string
                x-kubernetes-validations: [{rule: "!self.endsWith(':latest')", message: tags must be immutable}]
              disk:
                type: object
                oneOf: [{required: [path]}, {required: [url]}]
                properties: {path: {type: string}, url: {type: string}, format: {type: string}}
                x-kubernetes-validations:
                - {rule: self.format == oldSelf.format, message: "too late: make a new Gadget"}
              tls:
                type: object
                properties:
                  verify: {type: boolean, default: false}
                  secret: {type: string}
              limits:
                type: object
                default: {soft: 1}
                properties:
                  soft: {type: integer}
                  hard: {type: integer, default: 2}
              target: {x-kubernetes-int-or-string: true}
              selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
              settings: {type: object, additionalProperties: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              steps:
                type: array
                items:
                  type: object
                  properties:
                    run: {type: string}
                    timeout: {type: integer, default: 60}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items:
                  type: object
                  required: [port]
                  properties:
                    port: {type: integer}
                    protocol: {type: string, default: TCP}
                    name: {type: string}
                    weight: {type: integer, default: 1}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: blobs.example.com
spec:
  group: example.com
  scope: Cluster
  names: {kind: Blob, plural: blobs}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
