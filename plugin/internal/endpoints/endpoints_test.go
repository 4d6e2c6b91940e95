package endpoints

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

const anyPort = "127.0.0.1:0"

func serve(t *testing.T, metricsAddress, healthAddress string) *Endpoints {
	t.Helper()
	e, err := Serve(t.Context(), metricsAddress, healthAddress)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func want(t *testing.T, url string, status int, text string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%s gave %s: %s\nwant %d: %s", url, response.Status, body, status, text)
	}
}

func TestOffWithoutAnAddress(t *testing.T) {
	if e := serve(t, "", ""); len(e.URLs) > 0 || e.Metrics != nil {
		t.Errorf("serving %v", e.URLs)
	}
	want(t, strings.Replace(serve(t, "", anyPort).URLs[0], "healthz", "metrics", 1), http.StatusNotFound, "")
}

func TestEndpointsShareAnAddress(t *testing.T) {
	e := serve(t, anyPort, anyPort)
	base := strings.TrimSuffix(e.URLs[0], "/metrics")
	want(t, base+"/metrics", http.StatusOK, "go_goroutines")
	want(t, base+"/healthz", http.StatusOK, "ok")
	want(t, base+"/readyz", http.StatusServiceUnavailable, "first pass")
	e.SetReady()
	want(t, base+"/readyz", http.StatusOK, "ok")
}

func TestAddressInUse(t *testing.T) {
	taken, err := url.Parse(serve(t, anyPort, "").URLs[0])
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Serve(t.Context(), anyPort, taken.Host); err == nil || !strings.Contains(err.Error(), "/healthz") {
		t.Errorf("got %v, want an error that names the endpoint", err)
	}
}
