//go:build unix

package bench

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// farAway is the round trip to a cluster in another region.
const farAway = 50 * time.Millisecond

// A contest is one piece of work, as we do it and as the peer does, through a kubeconfig.
type contest func(kubeconfig string) (us, peer command)

// nearAndFar holds a contest beside the server and far away from it, with a target for each.
func nearAndFar(b *testing.B, server *testenv.Cluster, work string, nearTarget, farTarget float64, commands contest) {
	b.Helper()
	hold := func(b *testing.B, work, kubeconfig string, peerRounds int, target float64) {
		b.Helper()
		us, peer := commands(kubeconfig)
		proxy := testenv.NewProxy(b, server.Config())
		peers, ours := race(b, peerRounds, peer)[0].withTraffic(b, peer, proxy), race(b, shortRounds, us)[0].withTraffic(b, us, proxy)
		speedup := report(b, work, ours, peers)
		if atLeast(work+": times as fast", speedup, target); speedup < target {
			// The proxy still holds our requests.
			var bare []cost
			for range shortRounds {
				bare = append(bare, bareClient(b, kubeconfig, proxy.Requests()))
			}
			record(work, "bare client", median(bare))
			atLeast(work+": times as fast, for a bare client", ratio(peers.wall, median(bare).wall), target)
		}
	}
	b.Run("Near", func(b *testing.B) { hold(b, work, server.KubeconfigFile(), longRounds, nearTarget) })
	// From afar the peer takes long, and varies little.
	b.Run("Distant", func(b *testing.B) { hold(b, work+", 50 ms away", distant(b, server), 1, farTarget) })
}

// distant returns a kubeconfig file that reaches a server through a relay on
// loopback. It delays bytes and not requests, so TLS handshakes pay too.
func distant(b *testing.B, server *testenv.Cluster) string {
	b.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	b.Cleanup(func() { listener.Close() })
	address := strings.Trim(strings.TrimPrefix(server.Config().Host, "https://"), "/")
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				continue
			}
			go relay(far, near, farAway/2)
			go relay(near, far, farAway/2)
		}
	}()
	file := filepath.Join(b.TempDir(), "kubeconfig")
	must(b, os.WriteFile(file, []byte(strings.ReplaceAll(string(server.Kubeconfig()), address, listener.Addr().String())), 0o600))
	return file
}

func relay(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer to.Close()
		for p := range inFlight {
			time.Sleep(time.Until(p.due))
			// A failed write is followed by the end of the other direction.
			_, _ = to.Write(p.data)
		}
	}()
	defer close(inFlight)
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		inFlight <- packet{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(delay)}
	}
}
