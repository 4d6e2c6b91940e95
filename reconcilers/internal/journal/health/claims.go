package health

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// selectedNode is the annotation by which the scheduler asks for a claim's volume, once a Pod uses the claim.
const selectedNode = "volume.kubernetes.io/selected-node"

func (e examination) claim() verdict {
	v := kstatus(e.live)
	if v.isHealthy() {
		return v
	}
	switch awaits, err := e.awaitsFirstUse(); {
	case awaits:
		return verdict{}
	case isFailedRead(err):
		return unreadable("its StorageClass", err)
	}
	if event := e.explanation(e.live.GetUID(), "ProvisioningFailed", "FailedBinding"); event.Reason != "" {
		v.reason += ": " + event.Message
	}
	return v
}

func (e examination) awaitsFirstUse() (bool, error) {
	isUnused := e.live.Text("status", "phase") == string(corev1.ClaimPending) && e.live.Text("spec", "volumeName") == "" &&
		e.live.Text("metadata", "annotations", selectedNode) == ""
	name := e.live.Text("spec", "storageClassName")
	if !isUnused || name == "" {
		return false, nil
	}
	const firstUse = string(storagev1.VolumeBindingWaitForFirstConsumer)
	class, err := e.storageClass(name)
	if apierrors.IsForbidden(err) {
		// Somebody whose rights end at a namespace may read no class, but the claim's events say the same.
		event, err := e.lastEvent(e.live.GetUID(), firstUse)
		return event.Reason != "", err
	}
	return class.Text("volumeBindingMode") == firstUse, err
}
