package envtest

import (
	"context"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// callWebhook has the cluster call a webhook on loopback that fails every
// request. It returns the number of connections that arrived, and the failure.
func callWebhook(t *testing.T, cluster *Cluster) (int64, error) {
	t.Helper()
	var connections atomic.Int64
	webhook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the webhook was here", http.StatusTeapot)
	}))
	webhook.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	webhook.StartTLS()
	defer webhook.Close()

	client := clientOf(cluster.User)
	_, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    "probe.example.com",
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      &webhook.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"limitranges"}},
			}},
		}},
	}, metav1.CreateOptions{})
	must(t, err)
	must(t, retry(t.Context(), func(ctx context.Context) error {
		object := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}}
		if _, err = client.CoreV1().LimitRanges("default").Create(ctx, object, metav1.CreateOptions{}); err == nil {
			return errors.New("the webhook is not in effect")
		}
		return nil
	}))
	return connections.Load(), err
}

func TestServerCannotDialOut(t *testing.T) {
	t.Parallel()
	connections, err := callWebhook(t, plainCluster(t))
	wantError(t, err, "dial unix")
	if connections > 0 {
		t.Error("the server connected to the webhook")
	}
}

func TestLoopbackWebhooksAreCalled(t *testing.T) {
	t.Parallel()
	cluster, err := sharedFleet.Add(t.Context(), ClusterOptions{LoopbackWebhooks: true})
	must(t, err)
	defer func() { must(t, cluster.Stop()) }()
	connections, err := callWebhook(t, cluster)
	if connections == 0 {
		t.Errorf("the server did not connect to the webhook: %v", err)
	}
	wantError(t, err, "status code 418")
}

func TestTunnelAdmitsOnlyLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:443": true, "[::1]:443": true, "localhost:443": true,
		"192.0.2.1:443": false, "0.0.0.0:443": false, "example.com:443": false, "localhost.example.com:443": false, "127.0.0.1": false, "": false,
	} {
		if _, got := loopbackAddress(address); got != want {
			t.Errorf("%q: admitted is %t, want %t", address, got, want)
		}
	}
}
