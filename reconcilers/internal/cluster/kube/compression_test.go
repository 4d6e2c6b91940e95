package kube

import (
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestOnlyANearServerIsSparedCompression(t *testing.T) {
	for handshake, want := range map[time.Duration]string{time.Millisecond: "identity", 50 * time.Millisecond: ""} {
		synctest.Test(t, func(t *testing.T) {
			var asked string
			config := &rest.Config{Host: "127.0.0.1"}
			config.Transport = roundTripFunc(func(r *http.Request) (*http.Response, error) {
				if trace := httptrace.ContextClientTrace(r.Context()); trace != nil {
					trace.TLSHandshakeStart()
					time.Sleep(handshake)
					trace.TLSHandshakeDone(tls.ConnectionState{}, nil)
				}
				asked = r.Header.Get("Accept-Encoding")
				return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: r}, nil
			})
			client := connect(t, config)
			for range 2 {
				_, _ = client.Get(t.Context(), plan.Namespace, Name{Name: "a"})
			}
			if asked != want {
				t.Errorf("after a handshake of %s, the encoding is %q, want %q", handshake, asked, want)
			}
		})
	}
}
