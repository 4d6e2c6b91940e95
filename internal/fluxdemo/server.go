// Package fluxdemo stands in for the controllers of Flux, for tests and the sandbox.
package fluxdemo

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/yaml"
)

// The Pod and its Service are called Name, and the Pod serves on Port.
const (
	Name = "source-controller"
	Port = 9090
)

// Pack returns an artifact with these files.
func Pack(files map[string]string) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	// Writes to memory do not fail.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(files[name]))})
		_, _ = io.WriteString(archive, files[name])
	}
	_ = errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes()
}

// Digest is how Flux writes the digest of an artifact or a build.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// A Server holds artifacts. It serves them by HTTP, and as the kubelet of a Pod would.
type Server struct {
	// Namespace is that of the Pod and the Service.
	Namespace string

	files   sync.Map
	kubelet *http.Server
}

// Put adds a file, and returns its address within the cluster.
func (s *Server) Put(path string, content []byte) string {
	s.files.Store(path, content)
	return "http://" + Name + "." + s.Namespace + ".svc.cluster.local." + path
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, content := s.answer(r)
	w.WriteHeader(status)
	_, _ = w.Write(content)
}

func (s *Server) answer(r *http.Request) (status int, content []byte) {
	if stored, found := s.files.Load(r.URL.Path); found {
		return http.StatusOK, stored.([]byte)
	}
	return http.StatusNotFound, nil
}

// Start adds the Pod, its Service and a Node whose kubelet is this process. The
// API server needs the option LoopbackWebhooks in order to reach that.
func (s *Server) Start(ctx context.Context, config *rest.Config) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return err
	}
	s.kubelet = &http.Server{Handler: http.HandlerFunc(s.portForward), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.kubelet.Serve(listener) }()
	return s.register(ctx, config, listener.Addr().(*net.TCPAddr).Port)
}

// Stop ends the kubelet, if it was started.
func (s *Server) Stop() {
	if s.kubelet != nil {
		_ = s.kubelet.Close()
	}
}

func (s *Server) register(ctx context.Context, config *rest.Config, kubeletPort int) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	create := func(manager, resource, namespace, manifest string) error {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
			return err
		}
		objects := client.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace)
		_, err := objects.Create(ctx, object, metav1.CreateOptions{FieldManager: manager})
		if err == nil && object.Object["status"] != nil {
			_, err = objects.UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: "kubelet"})
		}
		return err
	}
	return errors.Join(
		create("kubelet", "nodes", "", fmt.Sprintf(node, s.Namespace, kubeletPort)),
		create("flux", "services", s.Namespace, fmt.Sprintf(service, Name)),
		create("kube-controller-manager", "pods", s.Namespace, fmt.Sprintf(pod, Name, s.Namespace, Port)))
}

const (
	node = `{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/os: linux}},
  status: {addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}}`
	service = `{apiVersion: v1, kind: Service, metadata: {name: %[1]s},
  spec: {selector: {app: %[1]s}, ports: [{name: http, port: 80, targetPort: http}]}}`
	pod = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}},
  spec: {nodeName: %[2]s, containers: [{name: manager, image: registry.example.com/%[1]s, ports: [{name: http, containerPort: %[3]d}]}]},
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`
)

// portForward answers one request in a tunnel: first comes a stream for errors, and then one for data.
func (s *Server) portForward(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	opened := make(chan httpstream.Stream, 2)
	tunnel := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			opened <- stream
		}()
		return nil
	})
	if tunnel == nil {
		return
	}
	defer tunnel.Close()
	streams := map[string]httpstream.Stream{}
	for {
		select {
		case stream := <-opened:
			if streams[stream.Headers().Get(corev1.StreamType)] = stream; len(streams) == 2 {
				s.forward(streams[corev1.StreamTypeData], streams[corev1.StreamTypeError])
			}
		case <-tunnel.CloseChan():
			return
		}
	}
}

func (s *Server) forward(data, failures httpstream.Stream) {
	defer failures.Close()
	if port := data.Headers().Get(corev1.PortHeader); port != strconv.Itoa(Port) {
		fmt.Fprintf(failures, "error forwarding port %s: connection refused", port)
		return
	}
	defer data.Close()
	if request, err := http.ReadRequest(bufio.NewReader(data)); err == nil {
		status, content := s.answer(request)
		response := http.Response{ProtoMajor: 1, StatusCode: status, ContentLength: int64(len(content)), Body: io.NopCloser(bytes.NewReader(content))}
		_ = response.Write(data)
	}
}
