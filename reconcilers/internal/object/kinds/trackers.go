package kinds

// ArgoTracking is the annotation in which Argo CD names an object and its application.
const ArgoTracking = "argocd.argoproj.io/tracking-id"

// Trackers are the labels and annotations by which a controller tracks what it
// deploys from elsewhere. It adds them itself, so no manifest need have them.
var Trackers = []struct{ Key, Deployer string }{
	{ArgoTracking, "argocd"},
	{"argocd.argoproj.io/instance", "argocd"},
	{"kustomize.toolkit.fluxcd.io/name", "flux"},
	{"kubermatic-addon", "kkp-addons"},
	{"hive.openshift.io/managed", "hive"},
	{"addonmanager.kubernetes.io/mode", "addon-manager"},
	{"configmanagement.gke.io/managed", "config-sync"},
	{"projectsveltos.io/reference-name", "sveltos"},
	{"objectset.rio.cattle.io/id", "rancher"},
	{"kapp.k14s.io/identity", "kapp"},
}
