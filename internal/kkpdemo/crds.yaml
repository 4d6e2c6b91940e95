# Stand-ins for KKP's CRDs: the right names and scopes, with no schema and no status subresource.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kubermaticconfigurations.kubermatic.k8c.io}
spec:
  group: kubermatic.k8c.io
  names: {kind: KubermaticConfiguration, plural: kubermaticconfigurations}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: seeds.kubermatic.k8c.io}
spec:
  group: kubermatic.k8c.io
  names: {kind: Seed, plural: seeds}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.kubermatic.k8c.io}
spec:
  group: kubermatic.k8c.io
  names: {kind: Cluster, plural: clusters}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: usersshkeys.kubermatic.k8c.io}
spec:
  group: kubermatic.k8c.io
  names: {kind: UserSSHKey, plural: usersshkeys}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
