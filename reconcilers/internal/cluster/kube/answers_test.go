package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var widgets = plan.Kind{APIVersion: "example.com/v1", Name: "Widget", Resource: "widgets", Namespaced: true}

// withWidget returns the shared server, and a new Widget on it.
func withWidget(t *testing.T) (*testenv.Cluster, Write, *plan.Live) {
	t.Helper()
	cluster := testenv.Server(t, "main")
	cluster.LoadCRDs(t, "testdata/widgets.yaml")
	w := Write{Kind: widgets, Name: Name{cluster.Namespace(t), "w"}, Manager: "test"}
	return cluster, w, create(t, connect(t, cluster.Config()), w, nil)
}

func create(t *testing.T, client *Client, w Write, fields plan.Body) *plan.Live {
	t.Helper()
	body := plan.Body{"apiVersion": w.Kind.APIVersion, "kind": w.Kind.Name, "metadata": plan.Body{}}
	maps.Copy(body, fields)
	plan.MapAt(body, "metadata")["name"] = w.Name.Name
	live, err := client.Create(t.Context(), w, body)
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func connect(t *testing.T, config *rest.Config) *Client {
	t.Helper()
	client, err := NewClient(config, Limits{Requests: 1, Connect: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func failure[T any](_ T, err error) error { return err }

func TestAGatewaysAnswerIsNeverBelieved(t *testing.T) {
	cluster, w, live := withWidget(t)
	status := w
	status.Status = true
	calls := map[string]func(context.Context, *Client) error{
		"kinds":    func(ctx context.Context, c *Client) error { return failure(c.Kinds(ctx, "example.com/v1")) },
		"versions": func(ctx context.Context, c *Client) error { return failure(c.Versions(ctx, "example.com")) },
		"schema":   func(ctx context.Context, c *Client) error { return failure(c.OpenAPI(ctx, "example.com/v1")) },
		"get":      func(ctx context.Context, c *Client) error { return failure(c.Get(ctx, widgets, w.Name)) },
		"list": func(ctx context.Context, c *Client) error {
			return failure(c.ListPage(ctx, plan.Query{Kind: widgets}, "", func(Name) bool { return true }))
		},
		"create": func(ctx context.Context, c *Client) error { return failure(c.Create(ctx, w, live.Object)) },
		"apply":  func(ctx context.Context, c *Client) error { return failure(c.Apply(ctx, w, live.Object)) },
		"patch":  func(ctx context.Context, c *Client) error { return failure(c.Patch(ctx, w, live, nil)) },
		"status": func(ctx context.Context, c *Client) error { return failure(c.Patch(ctx, status, live, nil)) },
		"delete": func(ctx context.Context, c *Client) error { return failure(c.Delete(ctx, w, live)) },
		"watch": func(ctx context.Context, c *Client) error {
			events, err := c.Watch(ctx, plan.Query{Kind: widgets}, live.GetResourceVersion())
			if err != nil {
				return err
			}
			defer events.Stop()
			if event := <-events.ResultChan(); event.Type == watch.Error {
				return apierrors.FromObject(event.Object)
			}
			return nil
		},
	}
	answers := map[string]testenv.Hook{
		"a plain 404":     testenv.PlainNotFound(),
		"a 404 in JSON":   testenv.Answer(http.StatusNotFound, "application/json", `{"message":"no route"}`),
		"a bare Status":   testenv.Refuse(http.StatusNotFound),
		"a plain 409":     testenv.Answer(http.StatusConflict, "text/plain", "conflict"),
		"a plain 410":     testenv.Answer(http.StatusGone, "text/plain", "gone"),
		"a plain 422":     testenv.Answer(http.StatusUnprocessableEntity, "text/plain", "no"),
		"a plain 503":     testenv.Answer(http.StatusServiceUnavailable, "text/plain", "no healthy upstream"),
		"a sign-in page":  testenv.SignInPage(),
		"no content":      testenv.Answer(http.StatusNoContent, "", ""),
		"an empty object": testenv.Answer(http.StatusOK, "application/json", `{}`),
		"another object":  testenv.Answer(http.StatusOK, "application/json", `{"kind":"Widget","metadata":{"name":"other"},"status":"Success"}`),
	}
	scopes := map[string]func(testenv.Request) bool{
		"everything":  func(testenv.Request) bool { return true },
		"the group":   func(r testenv.Request) bool { return strings.Contains(r.Path, "/apis/example.com") },
		"the request": func(r testenv.Request) bool { return strings.Contains(r.Path, "/widgets") },
	}
	var all sync.WaitGroup
	for answer, hook := range answers {
		for scope, matches := range scopes {
			proxy := testenv.NewProxy(t, cluster.Config())
			proxy.Intercept(hook.When(matches))
			for name, call := range calls {
				if scope == "the request" && slices.Contains([]string{"kinds", "versions", "schema"}, name) {
					continue
				}
				client := connect(t, proxy.Config())
				all.Go(func() {
					err := call(t.Context(), client)
					if err == nil || errors.Is(err, plan.ErrNoAPI) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) ||
						apierrors.IsGone(err) || apierrors.IsInvalid(err) || apierrors.IsServiceUnavailable(err) {
						t.Errorf("%s for %s is believed by %s: %v", answer, scope, name, err)
					}
				})
			}
		}
	}
	all.Wait()
}

// withoutMark is a proxy that passes on no header but the content's type.
func withoutMark(config *rest.Config) *rest.Config {
	config.Wrap(func(base http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) {
			response, err := base.RoundTrip(r)
			if err == nil {
				response.Header = http.Header{"Content-Type": response.Header["Content-Type"]}
			}
			return response, err
		})
	})
	return config
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheServersOwn404IsBelieved(t *testing.T) {
	cluster, w, _ := withWidget(t)
	for name, config := range map[string]*rest.Config{"directly": cluster.Config(), "behind a proxy that drops headers": withoutMark(cluster.Config())} {
		t.Run(name, func(t *testing.T) {
			ctx, client := t.Context(), connect(t, config)
			for _, apiVersion := range []string{"example.com/v1", "example.com/v9", "absent.example.com/v1", "v1", "apps/v1"} {
				kind := plan.Kind{APIVersion: apiVersion, Name: "Gadget", Resource: "gadgets"}
				if _, err := client.Get(ctx, kind, Name{Name: "g"}); !errors.Is(err, plan.ErrNoAPI) {
					t.Errorf("a kind that %s lacks: %v", apiVersion, err)
				}
			}
			if kinds, err := client.Kinds(ctx, "example.com/v9"); kinds != nil || err != nil {
				t.Errorf("an absent version has %v and %v", kinds, err)
			}
			if versions, err := client.Versions(ctx, "absent.example.com"); versions != nil || err != nil {
				t.Errorf("an absent group has %v and %v", versions, err)
			}
			if live, err := client.Get(ctx, widgets, Name{w.Name.Namespace, "absent"}); live != nil || err != nil {
				t.Errorf("an absent object is %v and %v", live, err)
			}
			plain := Write{Kind: plan.ConfigMap, Name: Name{cluster.Namespace(t), "c"}, Status: true}
			if _, err := client.Patch(ctx, plain, create(t, client, plain, nil), nil); err != nil {
				t.Errorf("a kind with no status subresource: %v", err)
			}
		})
	}
}

func TestADeletionSaysWhetherTheObjectIsHeld(t *testing.T) {
	cluster, widget, _ := withWidget(t)
	client, namespace := connect(t, cluster.Config()), widget.Name.Namespace
	finalized := func() plan.Body { return plan.Body{"metadata": plan.Body{"finalizers": []any{"example.com/hold"}}} }
	pod := func(node string) plan.Body {
		return plan.Body{"spec": plan.Body{"nodeName": node, "containers": []any{plan.Body{"name": "c", "image": "i"}}}}
	}
	for i, test := range []struct {
		kind   plan.Kind
		fields plan.Body
		held   bool
	}{
		{plan.ConfigMap, nil, false},
		{plan.ConfigMap, finalized(), true},
		{widgets, nil, false},
		{widgets, finalized(), true},
		{plan.ServiceAccount, nil, false},
		{plan.Pod, pod(""), false},
		{plan.Pod, pod("node"), true},
		{plan.Namespace, nil, true},
	} {
		w := Write{Kind: test.kind, Name: Name{namespace, fmt.Sprint(namespace, "-", i)}}
		held, err := client.Delete(t.Context(), w, create(t, client, w, test.fields))
		if left, _ := client.Get(t.Context(), w.Kind, w.Name); err != nil || (held != nil) != test.held || (left != nil) != test.held {
			t.Errorf("%s with %v: held is %t and left is %t, with %v", test.kind.Name, test.fields, held != nil, left != nil, err)
		}
	}
}

func TestWarningsNameTheirObject(t *testing.T) {
	cluster, w, live := withWidget(t)
	client := connect(t, cluster.Config())
	var got []Warning
	ctx := OnWarning(t.Context(), func(warning Warning) { got = append(got, warning) })
	_, listErr := client.ListPage(ctx, plan.Query{Kind: widgets}, "", func(Name) bool { return false })
	_, patchErr := client.Patch(ctx, w, live, nil)
	want := []Warning{{Kind: widgets, Text: "use Gadgets"}, {Kind: widgets, Name: w.Name, OfWrite: true, Text: "use Gadgets"}}
	if err := errors.Join(listErr, patchErr); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}
