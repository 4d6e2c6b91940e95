//go:build unix

package undo_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

// proxied sends the operator's requests through a proxy until direct is called, and then through one
// that does nothing. All proxies have one certificate authority, so an undo takes them for one cluster.
func (o *operator) proxied() (proxy *testenv.Proxy, direct func()) {
	connect := func() *testenv.Proxy {
		proxy := testenv.NewProxy(o.t, o.cluster.Config())
		o.connect(map[string][]byte{"prod": proxy.Kubeconfig()})
		return proxy
	}
	return connect(), func() { connect() }
}

// killAt runs a command and kills it once the server has dealt with one of its
// requests, before the answer is back. It returns the requests that reached the server.
func (o *operator) killAt(index int, line string) (arrived []testenv.Request, killed bool) {
	proxy, direct := o.proxied()
	defer direct()
	cmd := o.command(line)
	var mu sync.Mutex
	pass := testenv.Rewrite(func(r testenv.Request, answer []byte) []byte {
		if arrived = append(arrived, r); len(arrived) > index {
			killed = cmd.Process.Kill() == nil
		}
		return answer
	})
	// One request at a time, so that none is under way when the process has died.
	proxy.Intercept(func(ctx context.Context, w http.ResponseWriter, r testenv.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		return killed || pass(ctx, w, r)
	})
	mu.Lock()
	must(o.t, cmd.Start())
	mu.Unlock()
	err := cmd.Wait()
	mu.Lock()
	defer mu.Unlock()
	if !killed {
		must(o.t, err)
	}
	return arrived, killed
}

const (
	frozen    = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {mode: %s}}\n"
	workload  = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [%s]}}}}\n"
	inventory = " -f app.yaml --applyset set --prune --recreate"
)

func TestKilledAtEachRequestARepairCanBeUndone(t *testing.T) {
	t.Parallel()
	before := configMap("pruned", "old") + fmt.Sprintf(frozen, "old") + fmt.Sprintf(workload, "{name: web, image: 'web:1'}")
	after := "---\n{apiVersion: v1, kind: Service, metadata: {name: created}, spec: {ports: [{port: 80}]}}\n" + fmt.Sprintf(frozen, "new") +
		fmt.Sprintf(workload, "{name: web, image: 'web:2'}, {name: side, image: side, resources: {limits: {cpu: 1000m}}}")
	o := newOperator(t, server(t, "b"))
	o.wants(before)
	o.run(0, "reconcile"+inventory)
	// Each round starts from what the undo of the last one left.
	for index, killed := 0, true; killed; index++ {
		must(t, os.RemoveAll(filepath.Join(o.home, "state")))
		o.wants(after)
		var arrived []testenv.Request
		arrived, killed = o.killAt(index, "reconcile"+inventory)
		if len(o.state("journal")) == 0 {
			wantCovered(t, "", arrived)
			continue
		}
		wantCovered(t, o.run(0, "history -o jsonpath={..objects[*].name}"), arrived)
		o.run(0, "undo --yes --prune --recreate")
		o.wants(before)
		o.run(0, "diff"+inventory)
	}
}

func wantCovered(t *testing.T, names string, arrived []testenv.Request) {
	t.Helper()
	for _, request := range arrived {
		if request.Write() && !strings.Contains(names, path.Base(request.Path)) {
			t.Fatalf("the journal has %q, and lacks %s", names, request)
		}
	}
}

func TestKilledAtEachRequestAnUndoIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	o := newOperator(t, server(t, "b"))
	o.proxied()
	o.wants(configMap("app", "wanted"))
	o.run(0, "reconcile -f app.yaml")
	o.cluster.Patch(t, person, o.ref("ConfigMap", "app"), "data: {mode: fix, password: S3cret, added: fix}")
	for index, killed := 0, true; killed; index++ {
		var repair struct{ RepairID string }
		must(t, json.Unmarshal([]byte(o.run(0, "reconcile -f app.yaml -o json")), &repair))
		_, killed = o.killAt(index, "undo --yes")
		if plan := o.run(0, "undo --dry-run "+repair.RepairID); strings.Contains(o.get("ConfigMap", "app"), "usercluster-undo") {
			wantText(t, plan, "1 to update")
		}
		o.run(0, "undo --yes "+repair.RepairID)
		// An addition is drift only while a person owns it.
		o.run(1, "diff -f app.yaml", ".data.added", person)
	}
}

type interruption struct {
	signal syscall.Signal
	// again repeats the signal until the process dies, and closedPipe stands for a tee that the signal has ended.
	again, closedPipe bool
}

// interruptCreation runs a command, and signals it while the server is too busy to create an object. It returns the output.
func (o *operator) interruptCreation(line string, i interruption) string {
	proxy, direct := o.proxied()
	defer direct()
	creating := make(chan struct{})
	var refusals atomic.Int64
	proxy.Intercept(testenv.Refuse(http.StatusServiceUnavailable).When(func(r testenv.Request) bool {
		if !r.Write() || r.Method == http.MethodDelete {
			return false
		}
		count := refusals.Add(1)
		if count == 1 {
			close(creating)
		}
		return i.again || count < 4
	}))
	var output strings.Builder
	cmd := o.command(line)
	cmd.Stdout, cmd.Stderr = &output, &output
	if i.closedPipe {
		reader, writer, err := os.Pipe()
		must(o.t, err)
		must(o.t, reader.Close())
		defer writer.Close()
		cmd.Stdout, cmd.Stderr = writer, writer
	}
	must(o.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	<-creating
	must(o.t, cmd.Process.Signal(i.signal))
	testenv.Eventually(o.t, func() error {
		if i.again {
			_ = cmd.Process.Signal(i.signal)
		}
		if len(ended) == 0 {
			return fmt.Errorf("the process has outlived %v", i.signal)
		}
		return nil
	})

	return output.String()
}

// A signal arrives between the deletion and the creation of a Secret with a key of which there is no other copy.
func TestNoSignalLosesARecreatedObject(t *testing.T) {
	t.Parallel()
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {user: %s}}"
	const repair = "reconcile -f app.yaml --recreate --ignore secret/app:.data.generated"
	for name, test := range map[string]interruption{
		"hangup":              {signal: syscall.SIGHUP},
		"Ctrl-C before a tee": {signal: syscall.SIGINT, closedPipe: true},
		"a second Ctrl-C":     {signal: syscall.SIGINT, again: true},
		"kill -9":             {signal: syscall.SIGKILL, again: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperator(t, server(t, "b"))
			o.wants(fmt.Sprintf(secret, "old"))
			o.run(0, repair)
			o.cluster.Patch(t, "some-controller", o.ref("Secret", "app"), "{immutable: true, data: {generated: b25seS1jb3B5}}")
			o.wants(fmt.Sprintf(secret, "new"))

			output := o.interruptCreation(repair, test)
			if test.again {
				if len(o.state("rescue")) != 1 || o.get("Secret", "app") != "" {
					t.Fatalf("want the Secret deleted and one rescue file, got %v", o.state("rescue"))
				} else if test.signal != syscall.SIGKILL {
					wantText(t, output, o.state("rescue")[0])
				}
				o.run(0, repair, "Created")
			}
			wantText(t, o.get("Secret", "app"), `"data":{"generated":"b25seS1jb3B5","user":"bmV3"}`)
			if files := o.state("rescue"); len(files) > 0 {
				t.Errorf("%v is left", files)
			}
		})
	}
}
