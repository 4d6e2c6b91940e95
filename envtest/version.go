package envtest

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// kubeVersion is a minor ("1.30"), a release ("1.30.3"), or empty for any.
type kubeVersion string

func parseVersion(text string) (kubeVersion, error) {
	if text == "" {
		return "", nil
	}
	v, err := version.ParseGeneric(text)
	if err != nil || len(v.Components()) > 3 || v.String() != strings.TrimPrefix(text, "v") {
		return "", fmt.Errorf("invalid Kubernetes version %q: want a minor such as 1.34 or a release such as 1.34.3", text)
	}
	return kubeVersion(v.String()), nil
}

// defaultVersion is installed when no version is asked for and none is found.
const defaultVersion kubeVersion = "1.34"

// admits reports whether a release, such as "v1.30.3", is one of v's.
func (v kubeVersion) admits(release string) bool {
	parsed, err := version.ParseSemantic(release)
	if err != nil {
		return v == ""
	}
	return v == "" || strings.HasPrefix(fmt.Sprintf("%d.%d.%d.", parsed.Major(), parsed.Minor(), parsed.Patch()), string(v)+".")
}

// newest returns the latest stable release that v admits, or "" if there is none.
func (v kubeVersion) newest(releases []string) string {
	var best string
	for _, release := range releases {
		parsed, err := version.ParseSemantic(release)
		if err != nil || parsed.PreRelease() != "" || !v.admits(release) {
			continue
		}
		if best == "" || parsed.GreaterThan(version.MustParseSemantic(best)) {
			best = release
		}
	}
	return best
}

func (o Options) version() (kubeVersion, error) {
	return parseVersion(cmp.Or(o.KubernetesVersion, os.Getenv("USERCLUSTER_KUBERNETES_VERSION")))
}
