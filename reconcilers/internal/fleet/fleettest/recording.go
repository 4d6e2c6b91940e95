package fleettest

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// LoadRecording creates the objects in a file of ../shared/reference with the status and the
// managedFields that real controllers gave them, and removes them when the test ends.
func LoadRecording(t *testing.T, server *testenv.Cluster, file string) {
	t.Helper()
	var namespaces, others []*unstructured.Unstructured
	for _, object := range testenv.Objects(t, testenv.ReadFile(t, file)) {
		if object.GetKind() == "Namespace" {
			namespaces = append(namespaces, object)
		} else {
			others = append(others, object)
		}
	}
	for _, object := range append(namespaces, others...) {
		ref := testenv.Ref{Kind: object.GroupVersionKind().GroupKind().String(), Namespace: object.GetNamespace(), Name: object.GetName()}
		writers := object.GetManagedFields()
		for _, field := range [][]string{{"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "managedFields"}, {"metadata", "finalizers"}, {"spec", "clusterIP"}, {"spec", "clusterIPs"}} {
			unstructured.RemoveNestedField(object.Object, field...)
		}
		if server.Get(t, ref) == nil {
			server.CreateObjects(t, "recording", object)
		}
		// A create discards managedFields, and a list with one empty entry clears them.
		const noWriters = `{"metadata": {"managedFields": [{}]}}`
		patch := []byte(noWriters)
		if len(writers) > 0 {
			patch, _ = json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": writers}})
		}
		server.Patch(t, "recording", ref, string(patch))
		client, ctx := server.Resource(t, ref.Kind, ref.Namespace), context.WithoutCancel(t.Context())
		t.Cleanup(func() {
			// Without a controller, a deleted namespace would stay for good.
			if ref.Kind == "Namespace" {
				_, _ = client.Patch(ctx, ref.Name, types.MergePatchType, []byte(noWriters), metav1.PatchOptions{})
			} else {
				_ = client.Delete(ctx, ref.Name, metav1.DeleteOptions{})
			}
		})
	}
}

// Verdicts describes each object that is not simply in sync, sorted, as in
// "Deployment web: Modified, held as paused" or "Secret key: InSync, audited".
func Verdicts(r *report.Report) []string {
	return Sorted(gather(r, func(c *report.Cluster, add func(string)) {
		for _, object := range c.Objects {
			verdict := string(object.State)
			switch {
			case object.State == report.ObjectError:
				verdict += ", " + object.Message
			case object.Audited != "":
				verdict += ", audited"
			case object.Reason != "":
				verdict += ", held as " + string(object.Reason)
			}
			if verdict != string(report.ObjectInSync) {
				add(fmt.Sprintf("%s %s: %s", object.Kind, object.Name, verdict))
			}
		}
	}))
}

// Outlooks lists what the deployer will do about each change and deletion, sorted, as "name path: outlook".
func Outlooks(r *report.Report) []string {
	return Sorted(gather(r, func(c *report.Cluster, add func(string)) {
		for _, object := range c.Objects {
			if object.Outlook != "" {
				add(fmt.Sprintf("%s: %s", object.Name, object.Outlook))
			}
			for _, change := range object.Changes {
				if change.Note == "" || change.Outlook != "" {
					add(fmt.Sprintf("%s %s: %s", object.Name, change.Path, change.Outlook))
				}
			}
		}
	}))
}

// WarningTexts lists the messages of the clusters' warnings.
func WarningTexts(r *report.Report) []string {
	return gather(r, func(c *report.Cluster, add func(string)) {
		for _, warning := range c.Warnings {
			add(warning.Message)
		}
	})
}

// Includes wants a text in at least one of the messages.
func Includes(t testing.TB, messages []string, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(messages, "\n"), text) {
		t.Errorf("want a message with %q, got %q", text, messages)
	}
}

// ExpectNoTrace wants an object to be as its deployer left it, but for the server's counters.
func ExpectNoTrace(t testing.TB, before, after *unstructured.Unstructured) {
	t.Helper()
	outline := func(object *unstructured.Unstructured) (managers []string, body any) {
		for _, entry := range object.GetManagedFields() {
			managers = append(managers, fmt.Sprint(entry.Manager, " ", entry.Operation, " ", entry.Subresource))
		}
		return Sorted(managers), []any{object.GetLabels(), object.GetAnnotations(), object.Object["spec"], object.Object["data"]}
	}
	oldManagers, oldBody := outline(before)
	newManagers, newBody := outline(after)
	Equal(t, "the managers of "+before.GetName(), oldManagers, newManagers)
	Equal(t, before.GetName(), oldBody, newBody)
}
