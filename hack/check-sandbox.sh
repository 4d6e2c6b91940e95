#!/usr/bin/env bash
# Run inside a sandbox of kind clusters, with the plugin's path. It checks that a repair lasts.
set -euo pipefail
plugin=${1:?usage: kubectl usercluster sandbox --backend kind -- hack/check-sandbox.sh PLUGIN}

"$plugin" reconcile --yes
# An API server that keeps the Endpoints default/kubernetes writes them every ten seconds.
sleep 15
"$plugin" diff
