#!/bin/sh
# Gives a sandbox the contexts prod and staging of the task pages, and prints
# the directory to work in, which goes with the sandbox. It needs Helm and Git.
set -eu

case ${KUBECONFIG-} in
*/usercluster-fleet-*/kubeconfig) ;;
*)
	echo 'error: run this in the shell of "kubectl usercluster sandbox"' >&2
	exit 1
	;;
esac

example=$(dirname "$0")
work=$(dirname "$KUBECONFIG")/example
cp -R "$example" "$work"
cp -R "$example/../../../deploy" "$work"
cd "$work"
{
	git init --quiet --initial-branch main
	git config user.name example
	git config user.email example@example.com
	git add .
	git commit --quiet --message "Add the shop"

	kubectl config rename-context payments staging
	kubectl config rename-context edge prod
	kubectl config use-context prod
	kubectl --context staging apply -k overlays/staging
	kubectl apply -k overlays/prod
	helm install web ./chart -n shop --kube-context staging --set checkout=beta
	helm install web ./chart -n shop

	# What somebody did on prod, and forgot.
	kubectl -n shop patch deployment web --patch '{"spec": {"replicas": 9}}'
	kubectl create clusterrolebinding oncall-admin --clusterrole cluster-admin --group oncall
} >&2
pwd
