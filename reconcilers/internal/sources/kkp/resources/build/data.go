package build

import (
	"encoding/base64"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/text"
)

// ConfigMap has these keys, and leaves others alone.
func ConfigMap(namespace, name string, data map[string]string) *Object {
	return New(plan.ConfigMap, namespace, name, &corev1.ConfigMap{Data: data})
}

// Secret is empty, and leaves alone what others put in it.
func Secret(namespace, name string) *Object {
	return New(plan.Secret, namespace, name, &corev1.Secret{})
}

// CopiedSecret has these keys from the seed, and leaves others alone.
func CopiedSecret(namespace, name string, data map[string][]byte) *Object {
	return New(plan.Secret, namespace, name, &corev1.Secret{Data: data}).Firm(".data")
}

// Unverifiable leaves a Secret's keys alone, and reports each as drift for a reason.
func (o *Object) Unverifiable(reason string) *Object {
	o.planned.Audit = func(live *plan.Live) (audit plan.Audit) {
		for _, key := range slices.Sorted(maps.Keys(live.SecretData())) {
			audit.Unrepairable = append(audit.Unrepairable, plan.Unrepairable{Path: dataPath(key), Reason: reason})
		}
		return audit
	}
	return o.Initial(".data")
}

// NeverGrown lets a Secret lose keys, but gives it no value that it does not have.
func (o *Object) NeverGrown() *Object {
	return o.Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		kept := plan.Body{}
		copyFields(kept, plan.MapAt(live.Field("data")), slices.Collect(maps.Keys(plan.MapAt(body, "data")))...)
		body["data"] = kept
		return nil
	})
}

// TokenSecret is filled in by the token controller.
func TokenSecret(namespace, name, account string) *Object {
	object := New(plan.Secret, namespace, name, &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken})
	// The controller removes a Secret whose account is not there yet.
	object.stage = workloads
	return object.Annotations(Labels{corev1.ServiceAccountNameKey: account}).
		Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
			// The controller adds this annotation and KKP strips it, once.
			annotations, _ := live.Field("metadata", "annotations").(plan.Body)
			copyFields(Child(body, "metadata", "annotations"), annotations, corev1.ServiceAccountUIDKey)
			return nil
		})
}

// Text gives a ConfigMap or Secret a key that is compared by meaning.
func (o *Object) Text(key string, wanted text.Text) *Object {
	return o.Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		o.setValue(body, key, wanted.Over(o.liveValue(live, key)))
		return nil
	})
}

// Template gives a ConfigMap or Secret a key whose text we can only check.
func (o *Object) Template(key string, template text.Template) *Object {
	o.planned.Audit = func(live *plan.Live) plan.Audit {
		value := o.liveValue(live, key)
		if _, ok := template.Over(value); ok {
			return plan.Audit{}
		}
		state := "differs from KKP's"
		if value == "" {
			state = "is missing"
		}
		return plan.Audit{Unrepairable: []plan.Unrepairable{{Path: dataPath(key), Reason: "the configuration " + state + "; left to KKP to restore"}}}
	}
	return o.Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		value := o.liveValue(live, key)
		if wanted, ok := template.Over(value); ok {
			value = wanted
		}
		if value != "" {
			o.setValue(body, key, value)
		}
		return nil
	})
}

func (o *Object) liveValue(live *plan.Live, key string) string {
	if o.planned.Kind == plan.Secret {
		return string(live.SecretData()[key])
	}
	return live.Text("data", key)
}

func (o *Object) setValue(body plan.Body, key, value string) {
	if o.planned.Kind == plan.Secret {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	Child(body, "data")[key] = value
}

// A Layout names the keys under which a Secret holds a certificate. Those
// after the first are copies.
type Layout struct {
	Certificate, Key, CA []string
}

// Certificate is a Secret whose pair is replaced only if it is no longer good.
func Certificate(namespace, name string, ca *certs.Authority, subject certs.Subject, layout Layout) *Object {
	return Secret(namespace, name).Firm(".data").Adjust(func(body plan.Body, live *plan.Live, mint plan.Minter) error {
		stored := live.SecretData()
		pair := certs.Pair{Certificate: stored[layout.Certificate[0]], Key: stored[layout.Key[0]]}
		if !ca.Accepts(pair, subject) {
			pair = certs.Pair{Certificate: []byte(plan.Placeholder), Key: []byte(plan.Placeholder)}
			if mint.Real {
				var err error
				if pair, err = ca.Issue(subject); err != nil {
					return err
				}
			}
		}
		data := map[string][]byte{}
		put := func(keys []string, value []byte) {
			for _, key := range keys {
				data[key] = value
			}
		}
		put(layout.Certificate, pair.Certificate)
		put(layout.Key, pair.Key)
		put(layout.CA, ca.PEM)
		maps.Copy(Child(body, "data"), plan.EncodeSecretData(data))
		return nil
	})
}
