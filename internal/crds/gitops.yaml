- apiVersion: kustomize.toolkit.fluxcd.io/v1
  kind: Kustomization
  fields:
    spec:
      interval: string
      suspend: boolean
      prune: boolean
      sourceRef: {kind: string, namespace: string, name: string}
      kubeConfig: {secretRef: {name: string}}
      decryption: {provider: string}
      path: string
      targetNamespace: string
      namePrefix: string
      nameSuffix: string
      patches:
      - patch: string
        target: &target {group: string, version: string, kind: string, namespace: string, name: string, labelSelector: string, annotationSelector: string}
      images: [{name: string, newName: string, newTag: string, digest: string}]
      components: [string]
      ignoreMissingComponents: boolean
      buildMetadata: [string]
      commonMetadata: {labels: {"*": string}, annotations: {"*": string}}
      postBuild:
        substitute: {"*": string}
        substituteFrom: [{kind: string, name: string, optional: boolean = false}]
        substituteStrategy: string
      ignore: [{paths: [string], target: *target}]
    status:
      conditions: [{type: string, status: string, reason: string, message: string, observedGeneration: integer}]
      lastAttemptedRevision: string
      history: [{digest: string, lastReconciled: string, lastReconciledStatus: string, metadata: {"*": string}}]
      inventory: {entries: [{id: string, v: string}]}

- apiVersion: source.toolkit.fluxcd.io/v1
  kind: GitRepository
  plural: gitrepositories
  fields:
    spec: {url: string}
    status:
      artifact: {url: string, digest: string, revision: string}

- apiVersion: argoproj.io/v1alpha1
  kind: Application
  statusInBody: true
  fields:
    operation: {sync: {revision: string}}
    spec:
      project: string
      source: &source {repoURL: string, path: string, targetRevision: string}
      destination: {server: string, name: string, namespace: string}
      syncPolicy: {automated: {enabled: boolean, selfHeal: boolean}, syncOptions: [string]}
      ignoreDifferences:
      - {group: string, kind: string, namespace: string, name: string, jsonPointers: [string], jqPathExpressions: [string], managedFieldsManagers: [string]}
    status:
      controllerNamespace: string
      reconciledAt: string
      conditions: [{type: string, message: string}]
      resources: [{group: string, version: string, kind: string, namespace: string, name: string, status: string, hook: boolean, requiresPruning: boolean}]
      sync: {status: string, revision: string, revisions: [string], comparedTo: {source: *source, sources: [*source]}}
      history: [{revision: string, revisions: [string], source: *source, sources: [*source], deployStartedAt: string}]
      operationState: {phase: string, startedAt: string, syncResult: {revision: string, revisions: [string]}}

- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  statusInBody: true
  fields:
    spec:
      syncWindows:
      - {kind: string, schedule: string, duration: string, timeZone: string, applications: [string], clusters: [string], namespaces: [string], andOperator: boolean}
