anchors:
  spec: &spec {selector: {app: app}, ports: [{name: http, port: 80}]}
  service: &service {apiVersion: v1, kind: Service, spec: *spec}
  balancer: &balancer {<<: *service, spec: {<<: *spec, type: LoadBalancer, externalTrafficPolicy: Local}}
  ingress: &ingress
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}
  deny: &deny {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
  allow: &allow {<<: *deny, spec: {podSelector: {}, ingress: [{from: [{podSelector: {}}], ports: [{port: 80}]}]}}
cases:
- {name: balancer-by-kubectl, object: *balancer, madeBy: kubectl-expose}
- {name: headless-by-kubectl, object: {<<: *service, spec: {<<: *spec, clusterIP: None}}, madeBy: kubectl-create}
- {name: external-name, object: {<<: *service, spec: {type: ExternalName, externalName: a.example.com}}, madeBy: kubectl-create}
- {name: empty-cluster-ip, object: {<<: *service, spec: {clusterIP: "", type: NodePort, ports: [{port: 80, nodePort: 0, targetPort: ""}]}}}
- name: exposed-as-node-port
  object: *service
  undone: [{patch: {spec: {type: NodePort}}}]
  drift: [.spec.externalTrafficPolicy, ".spec.ports[port=80,protocol=TCP].nodePort", .spec.type]
- name: exposed-as-balancer
  object: {<<: *service, spec: {<<: *spec, type: ClusterIP}}
  undone: [{patch: {spec: {type: LoadBalancer, externalTrafficPolicy: Local}}}]
  drift: [.spec.allocateLoadBalancerNodePorts, .spec.externalTrafficPolicy, .spec.healthCheckNodePort, ".spec.ports[port=80,protocol=TCP].nodePort", .spec.type]
- name: service-becomes-external-name
  object: {<<: *service, spec: {type: ExternalName, externalName: a.example.com}}
  older: {spec: {type: null, externalName: null, ports: [{port: 80}]}}
  drift: [.spec.clusterIP, .spec.clusterIPs, .spec.externalName, .spec.internalTrafficPolicy, .spec.ipFamilies, .spec.ipFamilyPolicy, ".spec.ports[port=80,protocol=TCP]", .spec.type]
- name: service-becomes-headless
  object: {<<: *service, spec: {<<: *spec, clusterIP: None}}
  older: {spec: {clusterIP: null}}
  drift: [.spec.clusterIP]
  recreate: true
- name: service-made-headless-by-a-person
  object: *service
  madeBy: kubectl-create
  older: {spec: {clusterIP: None}}
  drift: [.spec.clusterIP]
  gone: ['"clusterIP":"None"']
  recreate: true
- name: port-added-to-a-balancer
  object: *balancer
  undone: [{patch: {spec: {ports: [{name: ssh, port: 22}], externalIPs: [192.0.2.1]}}}]
  drift: [.spec.externalIPs, ".spec.ports[port=22,protocol=TCP]"]
- name: port-renumbered-in-the-manifest
  object: *balancer
  older: {spec: {ports: [{name: http, port: 8080}]}}
  drift: [".spec.ports[port=80,protocol=TCP]", ".spec.ports[port=8080,protocol=TCP]"]
  gone: ['"port":8080']
- name: target-port-and-selector
  object: *service
  undone: [{patch: {spec: {selector: {track: canary}, ports: [{port: 80, targetPort: 81}]}}}]
  drift: [".spec.ports[port=80,protocol=TCP].targetPort", .spec.selector.track]
- name: session-affinity
  object: *service
  undone: [{patch: {spec: {sessionAffinity: ClientIP}}}]
  drift: [.spec.sessionAffinity, .spec.sessionAffinityConfig]
- {name: session-affinity-by-kubectl, object: {<<: *service, spec: {<<: *spec, sessionAffinity: ClientIP}}, madeBy: kubectl-create}
- name: ingress-path-and-tls
  object: *ingress
  kept: [{patch: {spec: {ingressClassName: nginx}}}]
  undone: [{json: [{op: copy, from: /spec/rules/0/http/paths/0, path: /spec/rules/0/http/paths/-}, {op: add, path: /spec/tls, value: [{secretName: a}]}]}]
  drift: [".spec.rules[0].http.paths[1]", .spec.tls]
- name: ingress-port-by-name
  object: *ingress
  undone: [{json: [{op: replace, path: /spec/rules/0/http/paths/0/backend/service/port, value: {name: http}}]}]
  drift: [".spec.rules[0].http.paths[0].backend.service.port.name", ".spec.rules[0].http.paths[0].backend.service.port.number"]
- {name: policy-by-kubectl, object: *allow, madeBy: kubectl-create}
- name: deny-all-opened
  object: *deny
  undone: [{patch: {spec: {ingress: [{}]}}}]
  drift: [.spec.ingress]
- name: deny-all-narrowed
  object: *deny
  undone: [{patch: {spec: {podSelector: {matchLabels: {app: none}}}}}]
  drift: [.spec.podSelector.matchLabels.app]
- name: peer-widened-by-an-empty-selector
  object: *allow
  undone: [{json: [{op: add, path: /spec/ingress/0/from/0/namespaceSelector, value: {}}]}]
  drift: [".spec.ingress[0].from[0].namespaceSelector"]
- name: egress-rule-added-to-the-manifest
  object: {<<: *deny, spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}}
  older: {spec: {egress: null}}
  drift: [.spec.egress, ".spec.policyTypes[1]"]
- name: endpoints-by-kubectl
  object: {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 192.0.2.2}, {ip: 192.0.2.1}], ports: [{port: 80}]}]}
  madeBy: kubectl-create
- {name: headless-without-a-selector, object: {<<: *service, spec: {clusterIP: None}}, madeBy: kubectl-create}
- name: address-set-by-a-cloud
  object: *balancer
  kept: [{patch: {spec: {loadBalancerIP: 192.0.2.1}, metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup]}}}]
  undone: [{json: [{op: replace, path: /spec/selector/app, value: other}]}]
  drift: [.spec.selector.app]
- name: protocol-changed
  object: *service
  undone: [{json: [{op: replace, path: /spec/ports/0/protocol, value: UDP}]}]
  drift: [".spec.ports[port=80,protocol=TCP]", ".spec.ports[port=80,protocol=UDP]"]
- name: unnamed-port-joined-by-another
  object: {<<: *service, spec: {type: NodePort, ports: [{port: 80}]}}
  undone: [{json: [{op: add, path: /spec/ports/0/name, value: http}, {op: add, path: /spec/ports/-, value: {name: ssh, port: 22}}]}]
  drift: [".spec.ports[port=22,protocol=TCP]", ".spec.ports[port=80,protocol=TCP].name"]
- name: endpoint-slice-by-kubectl
  object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 80}]}
  madeBy: kubectl-create
- name: made-dual-stack
  object: *service
  undone: [{patch: {spec: {ipFamilyPolicy: PreferDualStack}}}]
  drift: [.spec.ipFamilyPolicy]
- name: node-port-moved-to-another-port
  object: {<<: *service, spec: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30011}, {name: b, port: 81}]}}
  older: {spec: {ports: [{name: a, port: 80}, {name: b, port: 81, nodePort: 30011}]}}
  drift: [".spec.ports[port=80,protocol=TCP].nodePort", ".spec.ports[port=81,protocol=TCP].nodePort"]
- name: balancer-class-beside-a-pinned-port
  object: {<<: *service, spec: {type: LoadBalancer, loadBalancerClass: example.com/a, ports: [{port: 80, nodePort: 30012}]}}
  older: {spec: {loadBalancerClass: example.com/b}}
  drift: [.spec.loadBalancerClass]
  recreate: true
- name: egress-rules-that-are-not-enforced
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}}
  older: {spec: {egress: null}}
  kept: [{by: kubectl-client-side-apply, patch: {spec: {egress: [{ports: [{port: 53}]}]}}}]
  drift: [".spec.policyTypes[1]"]
