package fluxdemo

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// The API versions of Flux's kinds, and the field manager of what it applies.
const (
	KustomizeAPI = "kustomize.toolkit.fluxcd.io/v1"
	SourceAPI    = "source.toolkit.fluxcd.io/v1"
	Manager      = "kustomize-controller"
)

// Publish serves files as an artifact, and returns the manifest of a GitRepository whose status has it.
func (s *Server) Publish(namespace, name, revision string, files map[string]string) string {
	packed := Pack(files)
	address := s.Put(fmt.Sprintf("/gitrepository/%s/%s/%s.tar.gz", namespace, name, revision), packed)
	return fmt.Sprintf(`{apiVersion: %s, kind: GitRepository, metadata: {namespace: %s, name: %s},
  spec: {url: "https://git.example.com/%[3]s.git"}, status: {artifact: {url: %q, digest: %q, revision: %q}}}`,
		SourceAPI, namespace, name, address, Digest(packed), revision)
}

// Reconcile does the bookkeeping of a run whose build gave these objects: it
// sets the status of a Kustomization that has just been created, and labels the objects.
func Reconcile(kustomization *unstructured.Unstructured, revision string, built []*unstructured.Unstructured) {
	var texts []string
	var entries []any
	for _, object := range built {
		// Decoded JSON always encodes.
		text, _ := yaml.Marshal(object.Object)
		texts = append(texts, string(text))
		kind := object.GroupVersionKind()
		id := []string{object.GetNamespace(), strings.ReplaceAll(object.GetName(), ":", "__"), kind.Group, kind.Kind}
		entries = append(entries, map[string]any{"id": strings.Join(id, "_"), "v": kind.Version})
		for key, value := range map[string]string{"name": kustomization.GetName(), "namespace": kustomization.GetNamespace()} {
			_ = unstructured.SetNestedField(object.Object, value, "metadata", "labels", "kustomize.toolkit.fluxcd.io/"+key)
		}
	}
	const succeeded = "ReconciliationSucceeded"
	kustomization.Object["status"] = map[string]any{
		"conditions":            []any{map[string]any{"type": "Ready", "status": "True", "reason": succeeded, "observedGeneration": int64(1)}},
		"lastAttemptedRevision": revision,
		"inventory":             map[string]any{"entries": entries},
		"history": []any{map[string]any{
			"digest": Digest([]byte(strings.Join(texts, "---\n"))), "metadata": map[string]any{"revision": revision},
			"lastReconciled": time.Now().UTC().Format(time.RFC3339), "lastReconciledStatus": succeeded,
		}},
	}
}
