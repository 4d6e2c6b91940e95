package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// A proxy may keep a stream open that has long died behind it, and a server
// sends nothing while nothing changes. So we ask the server to end each watch
// after about a minute, and take one that goes on past that for dead.
const (
	watchLife   = time.Minute
	watchJitter = 0.2
	watchGrace  = 10 * time.Second
)

var errSilentWatch = errors.New("the watch has gone silent")

// Watch streams changes after a resourceVersion, until ctx or the server ends
// it. Each object is a *metav1.PartialObjectMetadata. A stream that dies
// ends in an error event.
func (c *Client) Watch(ctx context.Context, query plan.Query, after string) (watch.Interface, error) {
	r, err := c.collectionRequest(query)
	if err != nil {
		return nil, err
	}
	life := wait.Jitter(watchLife, watchJitter).Truncate(time.Second)
	r.accept = acceptMetadata
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", after)
	r.query.Set("timeoutSeconds", strconv.Itoa(int(life.Seconds())))

	ctx, cancel := context.WithTimeoutCause(streaming(ctx), life+watchGrace, errSilentWatch)
	response, err := c.open(ctx, r) //nolint:bodyclose // The decoder does.
	if err != nil {
		cancel()
		return nil, err
	}
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		defer cancel()
		// The status code says enough if the body is cut off.
		body, _ := readBody(response)
		return nil, statusError(response, body)
	}
	decoder := &eventDecoder{events: json.NewDecoder(response.Body), close: func() {
		cancel()
		response.Body.Close()
		if errors.Is(context.Cause(ctx), errSilentWatch) {
			c.dropIdleConnections()
		}
	}}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(logr.Discard(), decoder, reporter), nil
}

type eventDecoder struct {
	events *json.Decoder
	close  func()
}

// event holds an object's metadata or, for an error, a Status.
type event struct {
	Type   watch.EventType `json:"type"`
	Object struct {
		Metadata metav1.ObjectMeta   `json:"metadata"`
		Code     int32               `json:"code"`
		Reason   metav1.StatusReason `json:"reason"`
		Message  string              `json:"message"`
	} `json:"object"`
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var e event
	if err := d.events.Decode(&e); err != nil {
		return "", nil, err
	}
	if e.Type == watch.Error {
		return e.Type, &metav1.Status{Status: metav1.StatusFailure, Code: e.Object.Code, Reason: e.Object.Reason, Message: e.Object.Message}, nil
	}
	if e.Type == "" || e.Object.Metadata.ResourceVersion == "" {
		return "", nil, notFromServer("it is not a watch event")
	}
	return e.Type, &metav1.PartialObjectMetadata{ObjectMeta: e.Object.Metadata}, nil
}

func (d *eventDecoder) Close() { d.close() }
