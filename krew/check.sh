#!/usr/bin/env bash
# Installs the plugin in both documented ways, each into a fresh directory, and
# repairs a sandbox with it from outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "error: $*" >&2
	exit 1
}

repair_sandbox() (
	export PATH=$1:$PATH KUBECONFIG=$work/no-kubeconfig
	cd "$work"
	[[ $(command -v kubectl-usercluster) == "$1/"* ]] || fail "the plugin is not in $1"
	kubectl usercluster sandbox -- kubectl usercluster reconcile --yes
)

echo "== krew"
KREW_ROOT=$work/krew krew/install.sh
version=$(sed -n 's/^  version: //p' dist/krew/usercluster.yaml)
[[ $("$work/krew/bin/kubectl-usercluster" version) == *"${version:?}"* ]] || fail "the binary does not report version $version"
[[ -s $work/krew/store/usercluster/$version/LICENSE ]] || fail "the licence was not installed"
repair_sandbox "$work/krew/bin"

echo "== go install"
GOBIN=$work/gobin go install ./cmd/kubectl-usercluster
repair_sandbox "$work/gobin"
