// Package scene writes the objects that the sandbox shows.
package scene

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

// CRD returns a CustomResourceDefinition that accepts any field. It has no
// status subresource, so one write sets a whole object.
func CRD(apiVersion, kind, scope string) []byte {
	group, version, _ := strings.Cut(apiVersion, "/")
	return fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[4]s.%[1]s
spec:
  group: %[1]s
  names: {kind: %[3]s, plural: %[4]s}
  scope: %[5]s
  versions:
  - name: %[2]s
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, group, version, kind, strings.ToLower(kind)+"s", scope)
}

// Apply applies YAML documents in order, as a field manager. It returns the
// last of them as stored.
func Apply(ctx context.Context, cluster *envtest.Cluster, manager, documents string) (last *unstructured.Unstructured, err error) {
	err = each(cluster, documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		last, err = client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: manager, Force: true})
		return err
	})
	return last, err
}

// Create posts YAML documents in order, as a field manager.
func Create(ctx context.Context, cluster *envtest.Cluster, manager, documents string) error {
	return each(cluster, documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Create(ctx, object, metav1.CreateOptions{FieldManager: manager})
		return err
	})
}

// CreateWithStatus is Create for kinds whose status is a subresource.
func CreateWithStatus(ctx context.Context, cluster *envtest.Cluster, manager, documents string) error {
	return each(cluster, documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		created, err := client.Create(ctx, object, metav1.CreateOptions{FieldManager: manager})
		if err == nil {
			created.Object["status"] = object.Object["status"]
			_, err = client.UpdateStatus(ctx, created, metav1.UpdateOptions{FieldManager: manager})
		}
		return err
	})
}

// Edit sends each YAML document as a merge patch, as a person's tool would.
func Edit(ctx context.Context, cluster *envtest.Cluster, manager, documents string) error {
	return each(cluster, documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		patch, err := object.MarshalJSON()
		if err == nil {
			_, err = client.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager})
		}
		return err
	})
}

// Delete deletes the objects that YAML documents name.
func Delete(ctx context.Context, cluster *envtest.Cluster, documents string) error {
	return each(cluster, documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		return client.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	})
}

func each(cluster *envtest.Cluster, documents string, send func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	client, err := dynamic.NewForConfig(cluster.Config())
	if err != nil {
		return err
	}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// The guess is right for every kind in the sandbox, and spares discovery.
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if err := send(client.Resource(resource).Namespace(object.GetNamespace()), object); err != nil {
			return fmt.Errorf("writing %s %s on %s: %w", object.GetKind(), object.GetName(), cluster.Name(), err)
		}
	}
}
