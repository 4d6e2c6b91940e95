package plugin

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
)

// recordResources has the sources whose records are objects with names of their own.
var recordResources = map[string]schema.GroupVersionResource{
	"flux":   {Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Resource: "kustomizations"},
	"argocd": {Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"},
}

// completeFrom offers the sources and, after "flux/" or "argocd/", the names in the current context.
func (k *connection) completeFrom(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	source, _, hasName := strings.Cut(typed[strings.LastIndex(typed, ",")+1:], "/")
	resource, isListed := recordResources[source]
	if !hasName || !isListed {
		return completeList(reconcilers.Sources())(cmd, args, typed)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	records, err := k.listMetadata(ctx, resource)
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	namesakes := map[string]int{}
	for _, record := range records {
		namesakes[record.Name]++
	}
	var choices []string
	for _, record := range records {
		name := record.Name
		if namesakes[name] > 1 {
			name = record.Namespace + "/" + name
		}
		if !strings.ContainsFunc(name, needsQuoting) {
			choices = append(choices, source+"/"+name)
		}
	}
	return completeList(choices)(cmd, args, typed)
}

func (k *connection) listMetadata(ctx context.Context, resource schema.GroupVersionResource) ([]metav1.PartialObjectMetadata, error) {
	contexts, err := k.contexts(nil, false)
	if err != nil {
		return nil, err
	}
	client, err := metadata.NewForConfig(contexts[0].Config)
	if err != nil {
		return nil, err
	}
	list, err := client.Resource(resource).Namespace(*k.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
