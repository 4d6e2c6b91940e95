#!/usr/bin/env bash
# Packages this checkout for this platform, and installs the archive through krew
# into $KREW_ROOT (by default ~/.krew), in place of any earlier copy.
set -euo pipefail
cd "$(dirname "$0")/.."
export KREW_ROOT=${KREW_ROOT:-$HOME/.krew} KREW_NO_UPGRADE_CHECK=1
users_path=$PATH
export PATH=$KREW_ROOT/bin:$PATH

platform=$(go env GOHOSTOS)_$(go env GOHOSTARCH)
sed -e "s/targets: .*/targets: [$platform]/" -e '/# release only$/d' krew/goreleaser.yaml |
	hack/tool.sh goreleaser release --config - --snapshot --clean
manifest=dist/krew/usercluster.yaml
archives=(dist/*_"$platform".*)
hack/tool.sh validate-krew-manifest -manifest "$manifest" -skip-install

# krew skips a plugin that is installed, and uninstalls nothing without an index.
if [[ -e $KREW_ROOT/receipts/usercluster.yaml ]]; then
	index=$KREW_ROOT/index/default
	if [[ ! -e $index ]]; then
		git init --quiet "$index"
		trap 'rm -rf "$index"' EXIT
	fi
	hack/tool.sh krew uninstall usercluster
fi
hack/tool.sh krew install --manifest "$manifest" --archive "${archives[0]}"

if [[ :$users_path: != *":$KREW_ROOT/bin:"* ]]; then
	echo "For kubectl to find the plugin: export PATH=\"$KREW_ROOT/bin:\$PATH\""
fi
