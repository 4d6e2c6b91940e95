package envtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// InstallCRDs applies the CustomResourceDefinitions in YAML or JSON streams and
// waits until discovery lists them. Any other kind of document is an error.
func (c *Cluster) InstallCRDs(ctx context.Context, manifests ...[]byte) error {
	config := c.Config()
	config.WarningHandler = rest.NoWarnings{}
	if err := installCRDs(ctx, config, manifests); err != nil {
		return fmt.Errorf("installing CRDs in cluster %s: %w", c.name, err)
	}
	return nil
}

func installCRDs(ctx context.Context, config *rest.Config, manifests [][]byte) error {
	objects, err := decodeCRDs(manifests)
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	var served []schema.GroupVersionResource
	for _, object := range objects {
		applied, err := crds.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "envtest", Force: true})
		if err != nil {
			return fmt.Errorf("%s: %w", object.GetName(), err)
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(applied.Object, &crd); err != nil {
			return fmt.Errorf("%s: %w", object.GetName(), err)
		}
		for _, version := range crd.Spec.Versions {
			if version.Served {
				served = append(served, schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural})
			}
		}
	}
	return waitForDiscovery(ctx, config, served)
}

func decodeCRDs(manifests [][]byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for i, manifest := range manifests {
		decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifest), 4096)
		for {
			object := &unstructured.Unstructured{}
			if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("manifest %d: %w", i+1, err)
			}
			if len(object.Object) == 0 {
				continue
			}
			if object.GetKind() != "CustomResourceDefinition" {
				return nil, fmt.Errorf("manifest %d: %s %q is not a CustomResourceDefinition", i+1, object.GetKind(), object.GetName())
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func waitForDiscovery(ctx context.Context, config *rest.Config, wanted []schema.GroupVersionResource) error {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return retry(ctx, func(context.Context) error {
		_, lists, err := client.ServerGroupsAndResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return err
		}
		listed, err := discovery.GroupVersionResources(lists)
		if err != nil {
			return err
		}
		for _, resource := range wanted {
			if _, ok := listed[resource]; !ok {
				return fmt.Errorf("%s is not served at %s", resource.GroupResource(), resource.Version)
			}
		}
		return nil
	})
}
