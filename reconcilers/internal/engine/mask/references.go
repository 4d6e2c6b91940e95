package mask

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// ReferredSecrets names the Secrets that an object of a namespace refers to, by the
// conventions that built-in and custom kinds share: secretName, secretKeyRef, existingSecret.
func ReferredSecrets(namespace string, forms ...plan.Body) sets.Set[types.NamespacedName] {
	r := references{sets.New[types.NamespacedName](), IsCredential}
	for _, form := range forms {
		for field, value := range form {
			if r.isSecret = IsCredential; field == "data" {
				r.isSecret = isSecretSetting
			}
			r.find(namespace, field, value)
		}
	}
	return r.names
}

type references struct {
	names sets.Set[types.NamespacedName]
	// isSecret tells a value that may be the secret itself. That must not be sent as a name, which logs keep.
	isSecret func(name, value string) bool
}

func (r references) find(namespace, field string, value any) {
	switch value := value.(type) {
	case plan.Body:
		if refersToSecret(field) || value["kind"] == plan.Secret.Name {
			r.find(cmp.Or(scalarText(value["namespace"]), namespace), "secretName", value["name"])
		}
		for name, child := range value {
			// A CRD's schema is large, and only describes references.
			if name != "openAPIV3Schema" {
				r.find(namespace, name, child)
			}
		}
	case []any:
		for _, item := range value {
			r.find(namespace, field, item)
		}
	case string:
		if refersToSecret(field) && !r.isSecret(field, value) && isPlainName(namespace) && isPlainName(value) {
			r.names.Insert(types.NamespacedName{Namespace: namespace, Name: value})
		}
	}
}

func isPlainName(text string) bool {
	return objectName().MatchString(text) && !strings.Contains(text, "/")
}

func refersToSecret(field string) bool {
	i := strings.LastIndex(field, "ecret")
	return i > 0 && referenceEndings.Has(field[i+len("ecret"):])
}

var referenceEndings = sets.New("", "s", "Name", "Ref", "Refs", "KeyRef")
