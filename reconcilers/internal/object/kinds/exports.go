package kinds

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// serverMetadata is what only an API server sets.
var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "selfLink", "managedFields",
	"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
}

// controllerAnnotations are the notes that Kubernetes' controllers keep on one cluster's object.
var controllerAnnotations = []string{
	"autoscaling.alpha.kubernetes.io/conditions",
	"autoscaling.alpha.kubernetes.io/current-metrics",
	"deployment.kubernetes.io/revision",
	"deprecated.daemonset.template.generation",
	"endpoints.kubernetes.io/last-change-trigger-time",
	"pv.kubernetes.io/bind-completed",
	"pv.kubernetes.io/bound-by-controller",
	"volume.kubernetes.io/selected-node",
}

// MakePortable turns the output of `kubectl get` into a manifest that holds on
// any cluster, in place. A manifest that a person wrote loses only its status.
func MakePortable(kind plan.Kind, body plan.Body) {
	metadata := plan.MapAt(body, "metadata")
	annotations := plan.MapAt(metadata, "annotations")
	// Tools that tidy an export take away the object's UID, but not that of a token's account.
	if isSet(metadata["uid"]) || isSet(metadata["resourceVersion"]) || isSet(annotations[corev1.ServiceAccountUIDKey]) {
		if drop := Of(kind).DropLocal; drop != nil {
			drop(body)
		}
		deleteKeys(annotations, controllerAnnotations...)
		// Where no object has the owner's UID, the garbage collector deletes this one.
		delete(metadata, "ownerReferences")
	}
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	if len(annotations) == 0 && annotations != nil {
		delete(metadata, "annotations")
	}
	deleteKeys(metadata, serverMetadata...)
	delete(body, "status")
}

func isSet(value any) bool { return value != nil && value != "" }

// dropAllocatedIPs keeps a Service's address only if the export shows that somebody chose it.
func dropAllocatedIPs(service plan.Body) {
	var applied any
	annotation, _ := plan.MapAt(service, "metadata", "annotations")[corev1.LastAppliedConfigAnnotation].(string)
	// An annotation that does not parse shows nothing.
	_ = json.Unmarshal([]byte(annotation), &applied)
	managers, _ := plan.MapAt(service, "metadata")["managedFields"].([]any)
	chosen := isSet(plan.MapAt(applied, "spec")["clusterIP"]) || slices.ContainsFunc(managers, func(entry any) bool {
		return plan.MapAt(entry, "fieldsV1", "f:spec", "f:clusterIP") != nil
	})
	if spec := plan.MapAt(service, "spec"); !chosen && spec["clusterIP"] != "None" {
		deleteKeys(spec, "clusterIP", "clusterIPs")
	}
}

// dropGeneratedSelector removes what the server derived from a Job's UID, and would refuse on a new one.
func dropGeneratedSelector(job plan.Body) {
	spec := plan.MapAt(job, "spec")
	if spec["manualSelector"] == true {
		return
	}
	delete(spec, "selector")
	for _, labels := range []plan.Body{plan.MapAt(job, "metadata", "labels"), plan.MapAt(spec, "template", "metadata", "labels")} {
		deleteKeys(labels, "controller-uid", "batch.kubernetes.io/controller-uid")
	}
}

// dropClaimIdentity exists since a volume that names the UID of a claim that is gone is released, and perhaps deleted.
func dropClaimIdentity(volume plan.Body) {
	deleteKeys(plan.MapAt(volume, "spec", "claimRef"), "uid", "resourceVersion")
}

// dropIssuedToken leaves of a ServiceAccount's token Secret only the request for
// one. A token holds only for the account with the UID that it names, and the
// token controller deletes a Secret that names another.
func dropIssuedToken(secret plan.Body) {
	if !isToken(secret) {
		return
	}
	metadata := plan.MapAt(secret, "metadata")
	delete(plan.MapAt(metadata, "annotations"), corev1.ServiceAccountUIDKey)
	deleteKeys(plan.MapAt(metadata, "labels"), "kubernetes.io/legacy-token-last-used", "kubernetes.io/legacy-token-invalid-since")
	// OpenShift adds the last of these.
	deleteKeys(plan.MapAt(secret, "data"), corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey, "service-ca.crt")
}

func deleteKeys(from plan.Body, keys ...string) {
	for _, key := range keys {
		delete(from, key)
	}
}
