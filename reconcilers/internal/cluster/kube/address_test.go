package kube

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestPasswordInAnAddressIsSentAndIsInNoURL(t *testing.T) {
	var url, password string
	config := &rest.Config{Host: "https://me:S3cret@cluster.invalid/prefix", BearerToken: "token", Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		url = r.URL.String()
		_, password, _ = r.BasicAuth()
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})}
	limits := Limits{Requests: 1, Connect: time.Minute}
	client, err := NewClient(config, limits)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.do(t.Context(), request{method: http.MethodGet, path: "/api"}); err != nil || url != "https://cluster.invalid/prefix/api" || password != "S3cret" {
		t.Errorf("got %s with the password %q, %v", url, password, err)
	}
	if _, err := NewClient(&rest.Config{Host: "https://me:S3cret%@cluster.invalid"}, limits); err == nil || strings.Contains(err.Error(), "S3cret") {
		t.Errorf("got %v", err)
	}
}
