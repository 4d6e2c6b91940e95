#!/bin/sh
# Finds drift in a sandbox, and shows the four answers to it. On a terminal it ends in the inspector.
set -eu

if [ "${1-}" != --inside ]; then
	plugin=${PLUGIN:-$(dirname "$0")/../bin/kubectl-usercluster}
	exec "$plugin" sandbox "$@" -- "$0" --inside
fi

# show CODE ARGUMENTS... runs the plugin, which must exit with CODE.
show() {
	want=$1
	shift
	printf '\n$ kubectl usercluster %s\n' "$*"
	code=0
	kubectl-usercluster "$@" || code=$?
	if [ "$code" != "$want" ]; then
		echo "demo: the exit code is $code, not $want" >&2
		exit 1
	fi
}

show 0 clusters
show 1 diff
show 0 reconcile --yes
show 0 diff
show 0 history

# With no files at all: a Helm release and the objects of two sets have drifted, and somebody has made a binding.
show 1 diff --from all --hand-made
show 0 reconcile --from all --yes
show 0 diff --from all

# Somebody has made three changes to a workload of your own. One is kept, one accepted, and one repaired and taken back.
files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
cd "$files"
cat >api.yaml <<'MANIFEST'
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: api
          image: registry.example.com/api:1.4.0 # This comment stays.
MANIFEST
show 0 reconcile -f api.yaml
kubectl -n default set image deployment/api api=registry.example.com/api:1.4.1
kubectl -n default scale deployment/api --replicas 9
kubectl -n default set env deployment/api DEBUG=true
show 1 diff -f api.yaml
show 0 keep deployment/api --field '.spec.template.spec.containers[name=api].image' -f api.yaml --yes
show 0 accept deployment/api --field .spec.replicas --for 7d --reason INC-4411 -f api.yaml --config fleet.yaml
show 0 reconcile -f api.yaml --config fleet.yaml
show 0 diff -f api.yaml --config fleet.yaml
show 0 undo --yes

if [ -t 0 ] && [ -t 1 ]; then
	printf '\nPress Enter to break a few things again and open the inspector (? for keys, q to quit). '
	read -r _
	for cluster in shop analytics; do
		kubectl --context "$cluster" -n kube-system set env deployment/coredns DEBUG=true
	done
	kubectl --context shop -n kube-system patch secret usersshkeys -p '{"stringData":{"backdoor":"ssh-ed25519 AAAA"}}'
	kubectl --context analytics -n kube-system delete networkpolicy default-deny
	kubectl-usercluster inspect
fi

cat <<'HINT'

Every repair is recorded, and can be taken back. Try it in a sandbox of your own:

  bin/kubectl-usercluster sandbox
  kubectl usercluster reconcile --yes --journal-secrets
  kubectl usercluster undo --prune
HINT
