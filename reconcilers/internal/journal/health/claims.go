package health

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// selectedNode is the annotation by which the scheduler asks for a claim's volume, once a Pod uses the claim.
const selectedNode = "volume.kubernetes.io/selected-node"

func (e examination) claim() verdict {
	v := kstatus(e.live)
	if v.isHealthy() || e.awaitsFirstUse() {
		return verdict{}
	}
	if event := e.lastEvent(e.live.GetUID(), "ProvisioningFailed", "FailedBinding"); event.Reason != "" {
		v.reason += ": " + event.Message
	}
	return v
}

func (e examination) awaitsFirstUse() bool {
	isUnused := e.live.Text("status", "phase") == string(corev1.ClaimPending) && e.live.Text("spec", "volumeName") == "" &&
		e.live.Text("metadata", "annotations", selectedNode) == ""
	name := e.live.Text("spec", "storageClassName")
	if !isUnused || name == "" {
		return false
	}
	const firstUse = string(storagev1.VolumeBindingWaitForFirstConsumer)
	class, err := e.storageClass(name)
	if err != nil {
		// Somebody whose rights end at a namespace may read no class, but the claim's events say the same.
		return e.lastEvent(e.live.GetUID(), firstUse).Reason != ""
	}
	return class.Text("volumeBindingMode") == firstUse
}
