.DEFAULT_GOAL := build

# Without Go plugins, which we never let kustomize load, the binary links faster and is smaller.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support

MODULE   := github.com/kubectl-usercluster/kubectl-usercluster
PLUGIN   := $(CURDIR)/bin/kubectl-usercluster$(shell go env GOEXE)
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PACKAGES ?= ./...
BENCH    ?= .
BASELINE ?= $(USERCLUSTER_BENCH_BASELINE)
KUBERNETES_VERSIONS ?= 1.29 1.30 1.34
# One script of the neighbours' cases writes a Job's status that 1.30 rejects.
VERSION_TESTS ?= -run 'TestCases|TestScenario' -skip TestCasesOfOtherTools/neighbours ./test/drift ./reconcilers/internal/providers/kkp/... ./reconcilers/internal/sources/kkp/...

# Installs the API servers if need be, and puts the kubectl beside them on PATH.
WITH_ASSETS = assets=$$(go run ./hack/assets) && export PATH="$$assets:$$PATH"
# "make lint" runs vet, so the tests need not.
GO_TEST = USERCLUSTER_TEST_PLUGIN="$(PLUGIN)" go test -vet=off -timeout=20m $(TESTFLAGS)

.PHONY: help build demo test test-race test-versions test-kind test-browser test-krew bench lint docs transcripts screenshot pin dist krew-install clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/kubectl-usercluster
	go build -ldflags='-s -w -X $(MODULE)/plugin.version=$(VERSION)' -o "$(PLUGIN)" ./cmd/kubectl-usercluster

demo: build ## Find and repair drift in a local sandbox
	@$(WITH_ASSETS) && PATH="$(CURDIR)/bin:$$PATH" hack/demo.sh

test: build ## Run the tests; narrow them with PACKAGES=./tui/... or TESTFLAGS='-run Name'
	$(WITH_ASSETS) && $(GO_TEST) $(PACKAGES)

test-race: build ## Run the tests of the library, the drift cases, the records and the inspector under the race detector
	$(WITH_ASSETS) && $(GO_TEST) -timeout=50m -race ./test/watch ./test/drift ./test/records ./reconcilers/... ./tui/...

test-versions: build ## Run the drift cases and KKP's scenarios on each of KUBERNETES_VERSIONS
	@$(WITH_ASSETS) && failed= && for version in $(KUBERNETES_VERSIONS); do \
		echo "== Kubernetes $$version"; \
		USERCLUSTER_KUBERNETES_VERSION=$$version $(GO_TEST) -count=1 $(VERSION_TESTS) || failed="$$failed $$version"; \
	done && if [ -n "$$failed" ]; then echo "Failed on Kubernetes$$failed" >&2; exit 1; fi

test-kind: build ## Run the sandbox, the wait and the monitor on real nodes; needs Linux, and Docker, Podman or nerdctl
	"$(PLUGIN)" sandbox --backend kind -- "$(CURDIR)/hack/check-sandbox.sh" "$(PLUGIN)"
	USERCLUSTER_BACKEND=kind $(GO_TEST) -count=1 -p=1 ./internal/testenv ./test/health
	USERCLUSTER_BACKEND=kind $(GO_TEST) -count=1 -run=Monitor ./test/watch
	USERCLUSTER_BACKEND=kind $(GO_TEST) -count=1 -run=RealNode ./reconcilers/internal/sources/flux

test-browser: ## Test the page of -o html in Chromium, which must be on PATH or named by CHROMIUM
	$(GO_TEST) -count=1 -tags=browser,kustomize_disable_go_plugin_support -run=Browser ./plugin/internal/printers

test-krew: ## Install through krew and through "go install", and repair a sandbox with each
	$(WITH_ASSETS) && krew/check.sh

bench: build ## Run the benchmarks beside kubectl; pick some with BENCH=Diff, and compare with another build by BASELINE=PATH
	$(WITH_ASSETS) && cd bench && USERCLUSTER_TEST_PLUGIN="$(PLUGIN)" USERCLUSTER_BENCH_BASELINE="$(abspath $(BASELINE))" \
		go test -timeout=2h -run='^$$' -bench='$(BENCH)' -benchtime=1x $(TESTFLAGS)

lint: ## Run golangci-lint, which includes go vet, and actionlint
	hack/tool.sh golangci-lint run $(PACKAGES)
	hack/tool.sh actionlint
	sed -n '/^name: Drift$$/,/^```$$/p' docs/ci.md | sed '$$d' | hack/tool.sh actionlint -

docs: ## Regenerate the command reference
	go generate ./...

transcripts: build ## Record the output of the commands in the README and docs/tasks, in a sandbox
	$(WITH_ASSETS) && $(GO_TEST) ./test/manual -run TestCommands -update

screenshot: build ## Take docs/inspect.svg from the inspector, in a sandbox
	$(WITH_ASSETS) && "$(PLUGIN)" sandbox -- go run ./tui/internal/screenshot -o docs/inspect.svg -width 120 -height 29 \
		-wait '4 drifted' -type '2/usercluster-controller' -wait ' 1/1 ' -type '\x15\r' -wait 'enter diff' -- "$(PLUGIN)" inspect

pin: build ## Record this build as RELEASE=NAME, which every later build must then be compatible with
	$(WITH_ASSETS) && $(GO_TEST) ./test/compatibility -pin "$${RELEASE:?give RELEASE=NAME}"

dist: ## Build the archives of all six platforms and the krew manifest, in dist/
	hack/tool.sh goreleaser release --config krew/goreleaser.yaml --snapshot --clean

krew-install: ## Install this checkout as "kubectl usercluster", through krew
	krew/install.sh

clean: ## Remove bin/, dist/ and the linter's cache
	rm -rf bin dist .cache
