package apply

import (
	"encoding/json"
	"maps"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/compare"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/deployers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/footprint"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// maxAnnotations is the server's limit on the size of all of an object's annotations.
const maxAnnotations = 256 << 10

// marked returns a body with the records of its manifest brought up to date: our
// footprint, and kubectl's copy where the object has one. Only files leave marks.
func (a *action) marked(body plan.Body) plan.Body {
	if !a.Policy.IsFromFiles() {
		return body
	}
	if a.Live == nil {
		body = a.Neighbours.Release.Mark(body)
	}
	if tool, marked := a.gitOps(); tool != nil {
		// An annotation of ours would make Flux apply the object again, and Argo CD call it out of sync.
		if a.Action != report.ActionUpdate && marked != nil {
			body = tool.MarkLike(body, a.Ref, marked)
		}
		return body
	}
	annotations := plan.Body{}
	maps.Copy(annotations, plan.MapAt(body, "metadata", "annotations"))
	footprinted := a.NeedsFootprint()
	if a.Live.Text("metadata", "annotations", kinds.LastApplied) != "" || a.Live == nil && a.Neighbours.Deployer.Manager == deployers.ClientSideApply {
		annotations[kinds.LastApplied], footprinted = a.asApplied(), footprinted && a.Live != nil
		if sizeOf(annotations) > maxAnnotations-footprint.MaxSize {
			// kubectl could not store this copy either, and a stale one would mislead it.
			delete(annotations, kinds.LastApplied)
			footprinted = true
		}
	}
	if footprinted {
		annotations[kinds.Footprint] = footprint.Of(a.Manager, a.Kind, a.Want)
	}
	body, metadata := maps.Clone(body), maps.Clone(plan.MapAt(body, "metadata"))
	body["metadata"], metadata["annotations"] = metadata, annotations
	return body
}

// gitOps returns the GitOps controller that deploys the object, and an object with its marks. Either may be nil.
func (a *action) gitOps() (*deployers.Tool, *plan.Live) {
	if a.Live == nil {
		return a.Neighbours.Tool, a.Neighbours.Marked
	}
	if tool := deployers.Of(deployers.MetadataOf(a.Live)); tool != nil && tool.GitOps {
		return tool, a.Live
	}
	return nil, nil
}

// asApplied is the manifest as `kubectl apply` records it.
func (a *action) asApplied() string {
	manifest := compare.Identify(a.Object, a.Given)
	if metadata := plan.MapAt(manifest, "metadata"); metadata["annotations"] == nil {
		metadata["annotations"] = plan.Body{}
	}
	// Decoded JSON always encodes.
	text, _ := json.Marshal(manifest)
	return string(text) + "\n"
}

func sizeOf(annotations plan.Body) (size int) {
	for key, value := range annotations {
		text, _ := value.(string)
		size += len(key) + len(text)
	}
	return size
}
