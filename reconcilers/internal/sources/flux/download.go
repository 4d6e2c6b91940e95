package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/objects"
)

// mirrorTimeout bounds one download from the user's own address.
const mirrorTimeout = time.Minute

// An artifact is the archive that a source's status points to.
type artifact struct {
	// host and path are those of its address within the cluster.
	host, path       string
	digest, revision string
}

// ParseMirror reads the address that stands in for the scheme and host of all artifacts. It is nil for the empty text.
func ParseMirror(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	address, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"http", "https"}, address.Scheme) || address.Host == "" {
		// The text is not quoted, since it may hold a password.
		return nil, errors.New("--flux-artifacts must be an address such as http://localhost:9090")
	}
	return address, nil
}

// findArtifact reads the status of a Kustomization's source.
func findArtifact(ctx context.Context, view plan.View, k *kustomization) (artifact, error) {
	ref := k.Spec.SourceRef
	kind, err := objects.ServedKind(ctx, view, sourceGroup, ref.Kind)
	if err != nil {
		return artifact{}, fmt.Errorf("looking up its source's kind, %s: %w", ref.Kind, err)
	}
	name := kind.On(plan.User, cmp.Or(ref.Namespace, k.Namespace), ref.Name)
	source, err := view.Get(ctx, kind, name.Namespace, name.Name)
	field := func(name string) string { return source.Text("status", "artifact", name) }
	switch {
	case err != nil:
		return artifact{}, err
	case source == nil:
		return artifact{}, fmt.Errorf("its source, %s, is missing", name)
	case field("url") == "":
		return artifact{}, fmt.Errorf("its source, %s, has no artifact", name)
	}
	// Whoever can write the status must not have us read another tenant's artifact, or any other path.
	own := "/" + strings.ToLower(kind.Name) + "/" + name.Namespace + "/" + name.Name
	address, err := url.Parse(field("url"))
	if err != nil || address.Path != path.Clean(address.Path) || path.Dir(address.Path) != own {
		return artifact{}, fmt.Errorf("the artifact of %s is not in that source's directory, %s", name, own)
	}
	return artifact{host: address.Host, path: address.Path, digest: field("digest"), revision: field("revision")}, nil
}

// download never dials the artifact's own address, which whoever writes the status could aim at the user's network.
func (a artifact) download(ctx context.Context, view plan.View, mirror *url.URL) ([]byte, error) {
	if mirror != nil {
		return a.downloadFrom(ctx, mirror)
	}
	// A new Pod changes no artifact, so watch mode need not follow these reads.
	file, err := a.locate(plan.Guessing(ctx), view)
	if err != nil {
		return nil, err
	}
	return view.Download(ctx, file)
}

func (a artifact) downloadFrom(ctx context.Context, mirror *url.URL) ([]byte, error) {
	address := *mirror
	address.Path, address.RawPath = path.Join("/", mirror.Path, a.path), ""
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// The transport would otherwise unpack what a server sends with Content-Encoding: gzip.
	request.Header.Set("Accept-Encoding", "identity")
	request.Close = true
	client := http.Client{Timeout: mirrorTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request) //nolint:bodyclose // ReadFile does.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The whole address may hold a token.
		return nil, fmt.Errorf("%s: %w", mirror.Host, failure.Err)
	}
	content, err := plan.ReadFile(response, maxPacked)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", mirror.Host, err)
	}
	return content, nil
}

// locate finds the Pod behind the artifact's Service. Only one of Flux's own
// counts, or a status could have us send a request to any Pod, past its network policy.
func (a artifact) locate(ctx context.Context, view plan.View) (plan.PodFile, error) {
	address := url.URL{Host: a.host}
	host := strings.Split(strings.TrimSuffix(address.Hostname(), "."), ".")
	isService := len(host) == 2 || len(host) > 2 && host[2] == "svc"
	isFlux := strings.Contains(host[0], "source-controller") || strings.Contains(host[0], "source-watcher")
	if !isService || !isFlux {
		return plan.PodFile{}, fmt.Errorf("its host, %s, is not the Service of Flux's source-controller", a.host)
	}
	name := plan.Service.On(plan.User, host[1], host[0])
	live, err := view.Get(ctx, name.Kind, name.Namespace, name.Name)
	if live == nil {
		return plan.PodFile{}, cmp.Or(err, fmt.Errorf("the %s is missing", name))
	}
	var service corev1.Service
	if err := live.Decode(&service); err != nil {
		return plan.PodFile{}, err
	}
	port := cmp.Or(address.Port(), "80")
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port })
	if i < 0 || len(service.Spec.Selector) == 0 {
		return plan.PodFile{}, fmt.Errorf("the %s leads to no Pod on port %s", name, port)
	}
	pods, err := view.List(ctx, plan.Query{Kind: plan.Pod, Namespace: name.Namespace, Labels: labels.Set(service.Spec.Selector).String()})
	if err != nil {
		return plan.PodFile{}, err
	}
	for _, live := range pods {
		var pod corev1.Pod
		if err := live.Decode(&pod); err != nil {
			return plan.PodFile{}, err
		}
		// Of several replicas only the leader has the files, and only the leader is ready.
		if number := portOf(&pod, service.Spec.Ports[i].TargetPort); number != 0 && isReady(&pod) {
			return plan.PodFile{Namespace: pod.Namespace, Pod: pod.Name, Port: number, Path: a.path, Limit: maxPacked}, nil
		}
	}
	return plan.PodFile{}, fmt.Errorf("the %s has no ready Pod", name)
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// portOf is zero if the Pod has no port of that name.
func portOf(pod *corev1.Pod, target intstr.IntOrString) int {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if target.Type == intstr.String && port.Name == target.StrVal {
				return int(port.ContainerPort)
			}
		}
	}
	return int(target.IntVal)
}
