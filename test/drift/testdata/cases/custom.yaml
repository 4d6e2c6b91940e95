anchors:
  gadget: &gadget
    apiVersion: example.com/v1
    kind: Gadget
    spec:
      ratio: 1.0
      enabled: false
      note: ""
      selector: {app: app}
      settings: {a: b}
      free: {list: [{name: a}], empty: {}, none: []}
      tags: [a, b]
      steps: [{run: a}, {run: b, timeout: 5}]
      ports: [{port: 53}, {port: 53, protocol: UDP}]
  blob: &blob {apiVersion: example.com/v1, kind: Blob, spec: {map: {a: 1.5, absent: null}, list: [1, 2], large: 9007199254741}}
  version: &version
    name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties: {spec: {type: object, required: [], properties: {size: {type: number, minimum: 0, default: 1.0, nullable: false}}}}
cases:
- {name: gadget-by-us, object: *gadget}
- {name: gadget-by-kubectl, object: *gadget, madeBy: kubectl-create}
- name: zero-values-removed
  object: *gadget
  undone: [{patch: {spec: {enabled: null, note: null, free: {empty: null}}}}]
  drift: [.spec.enabled, .spec.free.empty, .spec.note]
- name: defaults-changed
  object: *gadget
  undone: [{patch: {spec: {size: 5, policy: {retries: 9}}}}]
  drift: [.spec.policy.retries, .spec.size]
- name: default-in-an-atomic-list-changed
  object: *gadget
  undone: [{json: [{op: replace, path: /spec/steps/0/timeout, value: 1}]}]
  drift: [".spec.steps[0].timeout"]
- name: operator-and-person-add-items
  object: *gadget
  kept:
  - apply: {spec: {size: 4, ports: [{port: 9090}], tags: [managed], settings: {c: d}, free: {state: x}}}
  - {subresource: status, patch: {status: {ready: true}}}
  undone: [{by: kubectl, apply: {spec: {ports: [{port: 22}], tags: [mine], settings: {e: f}, free: {deep: {er: 1}}}}}]
  drift: [.spec.free.deep.er, ".spec.ports[port=22,protocol=TCP]", .spec.settings.e, ".spec.tags[3]"]
- name: map-list-item-removed
  object: *gadget
  undone: [{json: [{op: remove, path: /spec/ports/0}]}]
  drift: [".spec.ports[port=53,protocol=TCP]"]
- name: atomic-map-widened-by-an-operator
  object: *gadget
  undone: [{by: operator, patch: {spec: {selector: {track: a}}}}]
  drift: [.spec.selector.track]
- name: untyped-list-item-changed
  object: *gadget
  undone: [{json: [{op: add, path: /spec/free/list/0/more, value: 1}]}]
  drift: [".spec.free.list[0].more"]
- name: set-reordered
  object: *gadget
  undone: [{patch: {spec: {tags: [b, a]}}}]
  drift: [.spec.tags]
- name: gadget-fields-dropped
  object: *gadget
  older: {spec: {size: 7, settings: {retired: x}, tags: [a, retired, b]}}
  drift: [.spec.settings.retired, .spec.size, ".spec.tags[1]"]
  gone: [retired, '"size":7']
- name: immutable-by-rule
  object: {<<: *gadget, spec: {class: b}}
  older: {spec: {class: a}}
  drift: [.spec.class]
  recreate: true
- name: definition-by-kubectl
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: ones.cases.example.com}
    spec: {group: cases.example.com, scope: Namespaced, preserveUnknownFields: false, names: {kind: One, plural: ones}, versions: [*version]}
  madeBy: kubectl-create
- name: definition-loosened
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: twos.cases.example.com}
    spec: {group: cases.example.com, scope: Namespaced, names: {kind: Two, plural: twos}, versions: [*version]}
  undone:
  - json:
    - {op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/minimum}
    - {op: add, path: /spec/names/shortNames, value: [tw]}
  drift: [.spec.names.shortNames, ".spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.size.minimum"]
- name: block-of-defaults-added
  object: *gadget
  undone: [{patch: {spec: {tls: {}}}}]
  drift: [.spec.tls]
- name: block-dropped-with-its-defaults
  object: *gadget
  older: {spec: {tls: {secret: a}}}
  drift: [.spec.tls]
  gone: [verify]
- name: immutable-by-a-rule-without-a-message
  object: {<<: *gadget, spec: {zone: b}}
  older: {spec: {zone: a}}
  drift: [.spec.zone]
  recreate: true
- name: number-turned-into-a-string
  object: {<<: *gadget, spec: {target: 80}}
  undone: [{patch: {spec: {target: "80"}}}]
  drift: [.spec.target]
- name: gadget-without-a-spec
  object: {apiVersion: example.com/v1, kind: Gadget}
  undone: [{patch: {spec: {note: x}}}]
  drift: [.spec]
- name: keyed-list-reordered
  object: *gadget
  undone: [{json: [{op: move, from: /spec/ports/1, path: /spec/ports/0}]}]
  drift: [.spec.ports]
- name: operator-fills-in-an-item
  object: *gadget
  kept: [{json: [{op: add, path: /spec/ports/0/name, value: dns}]}]
  undone: [{json: [{op: replace, path: /spec/ports/0/weight, value: 5}]}]
  drift: [".spec.ports[port=53,protocol=TCP].weight"]
- {name: blob-by-kubectl, object: *blob, madeBy: kubectl-create}
- name: blob-added-to
  object: *blob
  kept: [{patch: {spec: {map: {theirs: 1}}, status: {ready: true}}}]
  undone: [{patch: {extra: 1, spec: {map: {mine: {}}, list: [1, 2, 3]}}}]
  drift: [.extra, ".spec.list[2]", .spec.map.mine]
- name: blob-changes-shape
  object: *blob
  undone: [{patch: {spec: {map: [a], list: {a: b}}}}]
  drift: [.spec.list, .spec.map]
- name: blob-large-number
  object: *blob
  undone: [{patch: {spec: {large: 9007199254740}}}]
  drift: [.spec.large]
- name: immutable-in-other-words
  object: &disk {apiVersion: example.com/v1, kind: Gadget, spec: {disk: {path: /a, format: raw}}}
  older: {spec: {disk: {format: qcow}}}
  drift: [.spec.disk.format]
  recreate: true
- name: alternative-swapped-by-an-operator
  object: *disk
  undone: [{by: operator, patch: {spec: {disk: {path: null, url: b}}}}]
  drift: [.spec.disk.path, .spec.disk.url]
- name: immutable-once-set
  object: {apiVersion: example.com/v1, kind: Gadget, spec: {region: new}}
  older: {spec: {region: old}}
  drift: [.spec.region]
  recreate: true
