package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// streamingServer answers with what send writes, over no socket, so that a test's clock can skip ahead.
func streamingServer(send func(r *http.Request, body *io.PipeWriter)) *rest.Config {
	return &rest.Config{Host: "127.0.0.1", Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		reader, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
		go send(r, writer)
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: reader, Request: r}, nil
	})}
}

func TestABodyIsWaitedForOnlySoLong(t *testing.T) {
	const object = `{"metadata":{"name":"a"}}`
	for name, test := range map[string]struct {
		requestTimeout, pausePerByte time.Duration
		err                          string
	}{
		"slow":                     {pausePerByte: 30 * time.Second},
		"stalled":                  {pausePerByte: time.Hour, err: "stalled for 45s"},
		"within --request-timeout": {requestTimeout: time.Hour, pausePerByte: time.Minute},
		"past --request-timeout":   {requestTimeout: 5 * time.Second, pausePerByte: time.Second, err: "no whole answer within 5s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config := streamingServer(func(r *http.Request, body *io.PipeWriter) {
					for _, c := range []byte(object) {
						if !sleep(r.Context(), test.pausePerByte) {
							return
						}
						_, _ = body.Write([]byte{c})
					}
					body.Close()
				})
				config.Timeout = test.requestTimeout
				_, err := connect(t, config).Get(t.Context(), plan.Namespace, Name{Name: "a"})
				if (err == nil) != (test.err == "") || !strings.Contains(fmt.Sprint(err), test.err) {
					t.Errorf("got %v, want %q", err, test.err)
				}
			})
		})
	}
}

func TestRequestTimeoutCoversAStalledBody(t *testing.T) {
	upstream := testenv.Server(t, "main").Config()
	for _, proxy := range []*testenv.Proxy{testenv.NewProxy(t, upstream), testenv.NewHTTP1Proxy(t, upstream)} {
		proxy.Intercept(testenv.Stall(10))
		config := proxy.Config()
		config.Timeout = 500 * time.Millisecond
		if _, err := connect(t, config).Get(t.Context(), plan.Namespace, Name{Name: "default"}); !strings.Contains(fmt.Sprint(err), "answer within 500ms") {
			t.Errorf("got %v", err)
		}
	}
}

func TestASilentWatchIsNoticedWithin90Seconds(t *testing.T) {
	for _, alive := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			config := streamingServer(func(r *http.Request, body *io.PipeWriter) {
				if seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds")); alive && sleep(r.Context(), time.Duration(seconds)*time.Second) {
					body.Close()
				}
			})
			// It is for requests that end, as in kubectl.
			config.Timeout = time.Second
			start := time.Now()
			events, err := connect(t, config).Watch(t.Context(), plan.Query{Kind: plan.Secret}, "1")
			if err != nil {
				t.Fatal(err)
			}
			defer events.Stop()
			event := <-events.ResultChan()
			noticed := event.Type == watch.Error && strings.Contains(apierrors.FromObject(event.Object).Error(), "silent")
			if took := time.Since(start); noticed == alive || took < watchLife || took > 85*time.Second {
				t.Errorf("with alive %t, got %+v after %s", alive, event, took)
			}
		})
	}
}

func TestACredentialPluginTakesTheTimeItNeeds(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		testenv.SkipUnlessCI(t, "needs sh")
	}
	proxy := testenv.NewProxy(t, testenv.Server(t, "main").Config())
	login := func(seconds int) *Client {
		config := proxy.Config()
		credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, proxy.Token)
		config.BearerToken, config.Timeout = "", time.Second
		config.ExecProvider = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", fmt.Sprintf("sleep %d; echo '%s'", seconds, credential)},
		}
		return connect(t, config)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := login(1).Get(ctx, plan.Namespace, Name{Name: "default"}); !strings.Contains(fmt.Sprint(err), "credential plugin") {
		t.Errorf("past the caller's deadline, got %v", err)
	}
	if live, err := login(2).Get(t.Context(), plan.Namespace, Name{Name: "default"}); live == nil {
		t.Errorf("past the limit on a request, got %v", err)
	}
}
