package build

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestEncodeAgreesWithTheGeneralConverter(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.4).NumElements(0, 2).Funcs(
		func(meta *metav1.ObjectMeta, c randfill.Continue) { c.Fill(&meta.Labels) },
		func(quantity *resource.Quantity, c randfill.Continue) {
			*quantity = *resource.NewMilliQuantity(c.Int63n(5000), resource.DecimalSI)
		})
	for range 50 {
		for _, value := range []any{
			&corev1.PodTemplateSpec{}, &corev1.ServiceSpec{}, &corev1.Secret{}, &rbacv1.ClusterRole{},
			&networkingv1.NetworkPolicy{}, &admissionv1.MutatingWebhookConfiguration{}, &AggregatedAPI{},
		} {
			filler.Fill(value)
			want, err := plan.BodyOf(value)
			if err != nil {
				t.Fatal(err)
			}
			if secret, ok := value.(*corev1.Secret); ok && len(secret.Data) > 0 {
				// The general converter makes a null of a value without bytes, which would drop its key.
				want["data"] = plan.EncodeSecretData(secret.Data)
			}
			if difference := cmp.Diff(withoutNulls(want), any(encode(value))); difference != "" {
				t.Fatalf("%T (-general +ours):\n%s", value, difference)
			}
		}
	}
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case plan.Body:
		for name, field := range value {
			if withoutNulls(field) == nil {
				delete(value, name)
			}
		}
	case []any:
		for _, item := range value {
			withoutNulls(item)
		}
	}
	return value
}
