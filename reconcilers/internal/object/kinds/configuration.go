package kinds

import (
	"encoding/base64"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/schema"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// configuration holds Namespaces, and the data and limits that they contain.
var configuration = family{
	kinds: map[groupKind]*Facts{
		keyOf(plan.Namespace): {Contains: AnyObjects, Recreation: Recreation{HoldsData: always}},
		keyOf(plan.ConfigMap): {
			Placeholder: holdsAuthorities,
			Updated:     withKeysMoved,
			TextMaps:    map[string]bool{"data": false, "binaryData": true},
			Recreation:  Recreation{DataMaps: []string{"data", "binaryData"}},
			listing:     bulkyListing,
		},
		keyOf(plan.Secret): {
			Placeholder:  func(string) Filler { return Anybody },
			AsStored:     foldStringData,
			TextMaps:     map[string]bool{"data": true, "stringData": false},
			DropLocal:    dropIssuedToken,
			Aliases:      map[string]string{"stringData": "data"},
			Recreation:   Recreation{DataMaps: []string{"data"}},
			Secrets:      []plan.Path{".data.*", ".stringData.*"},
			Confidential: true,
			listing:      bulkyListing,
		},
	},
	types: schema.Hints{
		Atomic: map[string]bool{
			"ScopeSelector":   true,
			"SecretReference": true,
		},
		Defaults: map[string]any{
			"NamespaceSpec.finalizers": []any{"kubernetes"},
			"Secret.type":              "Opaque",
		},
		Completions: map[string]schema.Completion{
			"LimitRangeItem": completeLimits,
		},
	},
}

// withKeysMoved takes a key out of one map of a ConfigMap if it is wanted in the other. The server rejects it in both.
func withKeysMoved(_, want, target plan.Body) plan.Body {
	for from, to := range map[string]string{"data": "binaryData", "binaryData": "data"} {
		for key, value := range plan.MapAt(want, to) {
			if value != nil && plan.MapAt(target, from)[key] != nil && plan.MapAt(want, from)[key] == nil {
				rest := cloneMap(target[from])
				delete(rest, key)
				target = with(target, from, rest)
			}
		}
	}
	return target
}

// foldStringData does as the server does: stringData wins, and is not stored.
func foldStringData(secret, _ plan.Body) {
	texts, ok := secret["stringData"].(plan.Body)
	if !ok {
		return
	}
	data := cloneMap(secret["data"])
	for key, value := range texts {
		switch value := value.(type) {
		case string:
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		case nil:
			if _, given := data[key]; !given {
				data[key] = nil
			}
		default:
			// Left for the server to reject.
			return
		}
	}
	secret["data"] = data
	delete(secret, "stringData")
}

func completeLimits(item plan.Body) plan.Body {
	if item["type"] != "Container" {
		return item
	}
	return inherit(inherit(inherit(item, "default", "max"), "defaultRequest", "default"), "defaultRequest", "min")
}
