package mask

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// ReferredSecrets names the Secrets of its own namespace that an object refers to, by
// the conventions that built-in and custom kinds share: secretName, secretKeyRef, existingSecret.
func ReferredSecrets(forms ...plan.Body) sets.Set[string] {
	names := sets.New[string]()
	var walk func(field string, value any)
	walk = func(field string, value any) {
		switch value := value.(type) {
		case plan.Body:
			if refersToSecret(field) || value["kind"] == plan.Secret.Name {
				walk("secretName", value["name"])
			}
			for name, child := range value {
				// A CRD's schema is large, and only describes references.
				if name != "openAPIV3Schema" {
					walk(name, child)
				}
			}
		case []any:
			for _, item := range value {
				walk(field, item)
			}
		case string:
			// A value that may be the secret itself must not be sent as a name, which logs keep.
			if refersToSecret(field) && !IsCredential(field, value) && objectName().MatchString(value) && !strings.Contains(value, "/") {
				names.Insert(value)
			}
		}
	}
	for _, form := range forms {
		walk("", form)
	}
	return names
}

func refersToSecret(field string) bool {
	i := strings.LastIndex(field, "ecret")
	return i > 0 && referenceEndings.Has(field[i+len("ecret"):])
}

var referenceEndings = sets.New("", "s", "Name", "Ref", "Refs", "KeyRef")
