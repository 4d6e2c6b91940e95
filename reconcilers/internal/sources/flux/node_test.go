package flux_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	ft "github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/fleet/fleettest"
)

// fileServer has an artifact in a Pod that is labelled and reached as the source-controller is.
const fileServer = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: artifact}, binaryData: {one.tar.gz: %s}}
---
{apiVersion: v1, kind: Service, metadata: {name: source-controller}, spec: {selector: {app: source-controller}, ports: [{port: 80, targetPort: http}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: files, labels: {app: source-controller}}
spec:
  automountServiceAccountToken: false
  containers:
  - name: files
    image: %s
    ports: [{name: http, containerPort: 9090}]
    readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}
    volumeMounts: [{name: artifact, mountPath: /data/gitrepository/%s/shop}]
  volumes: [{name: artifact, configMap: {name: artifact}}]
`

func TestPortForwardOnARealNode(t *testing.T) {
	if !testenv.HasNode() {
		t.Skip("it needs a kubelet; see make test-kind")
	}
	b := bedOn(t, testenv.Server(t, "node"))
	b.Options.Flux.Artifacts = ""
	// A comment that does not pack makes the artifact span many frames of the tunnel.
	noise := make([]byte, 500<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	b.deploy("shop", "one", "", "# "+base64.StdEncoding.EncodeToString(noise)+"\n"+shop[strings.LastIndex(shop, "{apiVersion"):])
	b.console("ConfigMap", "settings", "{data: {level: null}}")

	const image = "localhost/files:1"
	program := filepath.Join(t.TempDir(), "files")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./testdata/files")
	build.Env = append(os.Environ(), "GOOS=linux")
	ft.Must(t, build.Run())
	b.Management.LoadProgram(t, program, image)
	artifact := httptest.NewRecorder()
	b.artifacts.ServeHTTP(artifact, httptest.NewRequest(http.MethodGet, "/gitrepository/"+b.Namespace+"/shop/one.tar.gz", nil))
	testenv.Eventually(t, func() error {
		if b.Get("ServiceAccount", "default") == nil {
			return fmt.Errorf("%s has no ServiceAccount yet", b.Namespace)
		}
		return nil
	})
	b.Load(fmt.Sprintf(fileServer, base64.StdEncoding.EncodeToString(artifact.Body.Bytes()), image, b.Namespace))
	expect := func(want string) {
		testenv.Eventually(t, func() error {
			fleet, err := reconcilers.Open(t.Context(), []reconcilers.Context{{Name: "test", Config: b.Management.Config()}}, b.Options)
			ft.Must(t, err)
			defer fleet.Close()
			r := fleet.Check(t.Context(), nil)
			if found := fmt.Sprint(ft.Verdicts(r), ft.WarningTexts(r), ft.Errors(r)); !strings.Contains(found, want) {
				return fmt.Errorf("want %q in %s", want, found)
			}
			return nil
		})
	}
	expect("ConfigMap settings: Modified")
	b.Patch("Service", "source-controller", "{spec: {ports: [{port: 80, targetPort: 9091}]}}")
	expect("connection refused")
}
