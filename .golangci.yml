version: "2"

run:
  timeout: 20m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubectl-usercluster]

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - godox
    - gomoddirectives
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    # The import rules of docs/architecture.md.
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: k8c.io, desc: declare the few KKP fields that we read}
            - {pkg: github.com/openshift, desc: declare the few Hive fields that we read}
            - {pkg: github.com/criticalstack, desc: declare the few Crit fields that we read}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real API server}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: test against a real API server}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server}
        product:
          files: ["!$test", "!**/internal/testenv/**", "!**/kkptest/**", "!**/fleettest/**", "!**/bench/**"]
          deny:
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv, desc: it is for tests}
        harness:
          list-mode: lax
          files: ["**/envtest/**"]
          allow: [github.com/kubectl-usercluster/kubectl-usercluster/envtest]
          deny:
            - {pkg: github.com/kubectl-usercluster, desc: the harness imports nothing else of ours}
        library:
          files: ["**/reconcilers/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/plugin, desc: the library knows no front end}
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/tui, desc: the library knows no front end}
            - {pkg: github.com/spf13/cobra, desc: the library knows no front end}
            - {pkg: charm.land, desc: the library knows no front end}
        systems:
          list-mode: lax
          allow: [github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare]
          files: ["**/reconcilers/internal/{providers,sources,plan}/**", "!$test", "!**/kkptest/**"]
          deny:
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine, desc: a reconciler plans and only the engine acts}
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster, desc: a reconciler plans and only the engine acts}
            - {pkg: golang.org/x/sync/errgroup, desc: internal/parallel keeps a panic from ending the process}
        providers:
          files: ["**/reconcilers/internal/providers/**", "!$test", "!**/kkptest/**"]
          deny:
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources, desc: a provider only finds clusters}
        steps:
          files: ["**/reconcilers/internal/{engine,object,cluster}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers, desc: the engine knows no source and no provider}
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources, desc: the engine knows no source and no provider}
        verdicts:
          files: ["**/reconcilers/internal/{engine/judge,engine/compare,engine/holds,engine/mask,object,inputs/filter}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/cluster, desc: judging sends no request}
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/confirm, desc: judging sends no request}
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/apply, desc: judging sends no request}
            - {pkg: github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine$, desc: judging sends no request}
        tui:
          files: ["**/tui/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: the TUI holds no Kubernetes client}
            - {pkg: k8s.io/cli-runtime, desc: the TUI holds no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the TUI holds no Kubernetes client}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - {pattern: ^rapid\.Check$, msg: property.Check has a fixed seed}
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: file-length-limit
          arguments: [{max: 400}]
    thelper:
      test: {begin: false}
      tb: {name: false}

  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(^|/)internal/', linters: [revive], text: "^exported: .* should have comment"}
      - {path: '_test\.go$', linters: [noctx]}
