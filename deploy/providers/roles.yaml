# Rights to find the clusters of Argo CD, HyperShift, Kamaji and Gardener. Nothing
# is written on their management clusters, so each role serves for checks and
# for repairs. Whoever holds one can administer every cluster that it finds.

# Bind it with a RoleBinding in Argo CD's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usercluster-argocd
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
# For --from argocd and --from all.
- apiGroups: [argoproj.io]
  resources: [applications]
  verbs: [get, list, watch]
- apiGroups: [argoproj.io]
  resources: [appprojects]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [argocd-cm]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usercluster-hypershift
rules:
- apiGroups: [hypershift.openshift.io]
  resources: [hostedclusters]
  verbs: [get, list, watch]
# Admin kubeconfigs. Watch mode polls without list and watch.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usercluster-kamaji
rules:
- apiGroups: [kamaji.clastix.io]
  resources: [tenantcontrolplanes]
  verbs: [get, list, watch]
# Admin kubeconfigs. Watch mode polls without list and watch.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
---
# Bind it in the whole garden, or in the namespace of one project.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usercluster-gardener
rules:
- apiGroups: [core.gardener.cloud]
  resources: [shoots]
  verbs: [get, list, watch]
# These store nothing. With the second alone, checks work but cannot read Secrets.
- apiGroups: [core.gardener.cloud]
  resources: [shoots/adminkubeconfig, shoots/viewerkubeconfig]
  verbs: [create]
