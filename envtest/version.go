package envtest

import (
	"fmt"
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
