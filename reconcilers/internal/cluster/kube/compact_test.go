package kube

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var widgetsDefinition = Name{Name: "widgets.example.com"}

// readDefinition reads one CRD by name and in a list, with its managed fields decoded.
func readDefinition(t *testing.T, client *Client) (forms []plan.Body) {
	t.Helper()
	live, err := client.Get(t.Context(), plan.CustomResourceDefinition, widgetsDefinition)
	page, listErr := client.ListPage(t.Context(), plan.Query{Kind: plan.CustomResourceDefinition}, "", func(name Name) bool { return name == widgetsDefinition })
	if live == nil || len(page.Objects) != 1 {
		t.Fatal(err, listErr)
	}
	for _, object := range append(page.Objects, live) {
		var managed any
		if err := json.Unmarshal(object.ManagedFields, &managed); err != nil {
			t.Fatal(err)
		}
		forms = append(forms, plan.Body{"object": object.Object, "managedFields": managed})
	}
	return forms
}

func askedForProtobuf(proxy *testenv.Proxy) (asked []bool) {
	for _, request := range proxy.Requests() {
		asked = append(asked, strings.Contains(request.Header.Get("Accept"), "protobuf"))
	}
	return asked
}

func TestACRDIsTheSameInProtobuf(t *testing.T) {
	cluster, _, _ := withWidget(t)
	plain := connect(t, cluster.Config())
	plain.onlyJSON.Store(true)
	want := readDefinition(t, plain)

	proxy := testenv.NewProxy(t, cluster.Config())
	client := connect(t, proxy.Config())
	if diff := cmp.Diff(want, readDefinition(t, client)); diff != "" {
		t.Error(diff)
	}
	if absent, err := client.Get(t.Context(), plan.CustomResourceDefinition, Name{Name: "absent"}); absent != nil || err != nil {
		t.Errorf("an absent one is %v and %v", absent, err)
	}
	if diff := cmp.Diff([]bool{true, true, true}, askedForProtobuf(proxy)); diff != "" {
		t.Error(diff)
	}

	// The field deprecationWarning, number 8, gets the number 15, which our types lack.
	proxy.Reset()
	proxy.Intercept(testenv.Rewrite(func(_ testenv.Request, body []byte) []byte {
		return bytes.ReplaceAll(body, []byte("\x42\x0buse Gadgets"), []byte("\x7a\x0buse Gadgets"))
	}))
	if diff := cmp.Diff(want, readDefinition(t, client)); diff != "" {
		t.Errorf("from a newer server: %s", diff)
	}
	if diff := cmp.Diff([]bool{true, false, false}, askedForProtobuf(proxy)); diff != "" {
		t.Error(diff)
	}
}
