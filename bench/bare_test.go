//go:build unix

package bench

import (
	"io"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// requestsInFlight is the plugin's default for one server.
const requestsInFlight = 48

// bareClient is the server's limit for some reads: their time if none waits for another,
// the connection is open already, and the answers are thrown away.
func bareClient(b *testing.B, kubeconfig string, requests []testenv.Request) cost {
	b.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(b, err)
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	must(b, err)
	repeat := func(recorded testenv.Request) error {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, config.Host, http.NoBody)
		if err != nil {
			return err
		}
		request.URL.Path, request.URL.RawQuery, request.Header["Accept"] = recorded.Path, recorded.Query.Encode(), recorded.Header["Accept"]
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	costs := make([]cost, 2*longRounds+1)
	for i := range costs {
		var reads errgroup.Group
		reads.SetLimit(requestsInFlight)
		start := time.Now()
		for _, recorded := range requests {
			if recorded.Method == http.MethodGet {
				reads.Go(func() error { return repeat(recorded) })
			}
		}
		must(b, reads.Wait())
		costs[i].wall = time.Since(start)
	}
	return median(costs)
}
