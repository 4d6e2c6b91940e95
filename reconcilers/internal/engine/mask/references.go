package mask

import (
	"cmp"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// References are what some objects say of Secrets, by the conventions that
// built-in and custom kinds share: secretName, secretKeyRef, existingSecret.
type References struct {
	plan.SecretNames
	// Names holds the texts that certainly name a Secret or one of its keys.
	Names sets.Set[string]
}

// ReferencesOf returns those of an object in a namespace, given the forms that it comes in.
func ReferencesOf(namespace string, forms ...plan.Body) References {
	r := References{plan.SecretNames{Certain: sets.New[types.NamespacedName](), Possible: sets.New[types.NamespacedName]()}, sets.New[string]()}
	r.Add(namespace, forms...)
	return r
}

// Add takes another object.
func (r References) Add(namespace string, forms ...plan.Body) {
	for _, form := range forms {
		r.find(namespace, "", form)
	}
}

// Merge takes those of other objects.
func (r References) Merge(others References) {
	maps.Copy(r.Certain, others.Certain)
	maps.Copy(r.Possible, others.Possible)
	maps.Copy(r.Names, others.Names)
}

// Without returns the names of the Secrets but some.
func (r References) Without(secrets sets.Set[types.NamespacedName]) plan.SecretNames {
	return plan.SecretNames{Certain: r.Certain.Difference(secrets), Possible: r.Possible.Difference(secrets)}
}

func (r References) find(namespace, name string, value any) {
	switch value := value.(type) {
	case plan.Body:
		if refersToSecret(name) || value["kind"] == plan.Secret.Name {
			r.find(cmp.Or(scalarText(value["namespace"]), namespace), "secretName", value["name"])
		}
		if key := scalarText(value["secretKey"]); key != "" && selectsKey(name, value) {
			r.Names.Insert(key)
		}
		for field, child := range value {
			// A CRD's schema is large, and only describes references.
			if field != "openAPIV3Schema" {
				r.find(namespace, nameOfField(name, value, field), child)
			}
		}
	case []any:
		for i, item := range value {
			// An item of imagePullSecrets is a reference, but one of secretEnv is no map of secret values.
			if _, isMap := item.(plan.Body); isMap && !secretMaps.Has(name) {
				r.find(namespace, name, item)
			} else {
				r.find(namespace, nameOfItem(name, value, i), item)
			}
		}
	case string:
		r.findInText(namespace, name, value)
	}
}

func (r References) findInText(namespace, name, text string) {
	notePossible := func(value string) bool {
		insertName(r.Possible, namespace, value)
		return true
	}
	switch s := secrecyOf(name, text); {
	case s == secretOrName:
		notePossible(text)
	case s == public && refersToSecret(name) && objectName().MatchString(text):
		r.Names.Insert(text)
		insertName(r.Certain, namespace, text)
	case strings.Contains(text, "ecret") || strings.Contains(text, "redential"):
		assignments(text, notePossible)
	}
}

// insertName takes "name" or "namespace/name". It follows the second into no other
// namespace, since that would send a part of what may be a password.
func insertName(names sets.Set[types.NamespacedName], namespace, name string) {
	name = strings.TrimPrefix(name, namespace+"/")
	if len(validation.IsDNS1123Label(namespace)) == 0 && len(validation.IsDNS1123Subdomain(name)) == 0 {
		names.Insert(types.NamespacedName{Namespace: namespace, Name: name})
	}
}

// selectsKey reports whether the secretKey of a map names a key, as in an
// ExternalSecret or beside the name of a Secret. Beside anything else, it may be an S3 credential.
func selectsKey(name string, fields plan.Body) bool {
	namesSecret := scalarText(fields["secretName"]) != "" || refersToSecret(name) && scalarText(fields["name"]) != ""
	return fields["remoteRef"] != nil || namesSecret && selectorFields.IsSuperset(sets.KeySet(fields))
}

var selectorFields = wordSet("secretKey secretName name namespace optional")

func refersToSecret(field string) bool {
	i := strings.LastIndex(field, "ecret")
	return i > 0 && referenceEndings.Has(field[i+len("ecret"):])
}

var referenceEndings = sets.New("", "s", "Name", "Ref", "Refs", "KeyRef")
