//go:build unix

package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// requestsInFlight is the plugin's default for one server.
const requestsInFlight = 48

// recordedVersion is the precondition of a patch, which would no longer hold.
var recordedVersion = regexp.MustCompile(`"resourceVersion":"\d+",`)

// bareClient is the server's limit for some requests: their time if the connection is open already,
// the answers are thrown away, and only the writes to one object wait for each other.
func bareClient(b *testing.B, kubeconfig string, requests []testenv.Request) cost {
	b.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(b, err)
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	must(b, err)
	repeat := func(recorded testenv.Request) error {
		body := bytes.NewReader(recordedVersion.ReplaceAll(recorded.Body, nil))
		request, err := http.NewRequestWithContext(b.Context(), recorded.Method, config.Host, body)
		if err != nil {
			return err
		}
		request.URL.Path, request.URL.RawQuery = recorded.Path, recorded.Query.Encode()
		request.Header["Accept"], request.Header["Content-Type"] = recorded.Header["Accept"], recorded.Header["Content-Type"]
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if recorded.Write() && response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", recorded, response.Status)
		}
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	var chains [][]testenv.Request
	writes := map[string]int{}
	for _, recorded := range requests {
		if i, known := writes[recorded.Path]; known && recorded.Write() {
			chains[i] = append(chains[i], recorded)
			continue
		} else if recorded.Write() {
			writes[recorded.Path] = len(chains)
		}
		chains = append(chains, []testenv.Request{recorded})
	}
	var sending errgroup.Group
	sending.SetLimit(requestsInFlight)
	start := time.Now()
	for _, chain := range chains {
		sending.Go(func() (err error) {
			for _, recorded := range chain {
				err = errors.Join(err, repeat(recorded))
			}
			return err
		})
	}
	must(b, sending.Wait())
	return cost{wall: time.Since(start)}
}
