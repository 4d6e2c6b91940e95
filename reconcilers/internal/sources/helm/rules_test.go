package helm

import (
	"strings"
	"testing"
)

func TestFluxReleaseName(t *testing.T) {
	for _, c := range []struct{ name, target, given, want string }{
		{"web", "", "", "web"},
		{"web", "shop", "", "shop-web"},
		{"web", "shop", "store", "store"},
		{strings.Repeat("a", 54), "", "", strings.Repeat("a", 40) + "-a3f01b693925"},
	} {
		var release fluxRelease
		release.Name, release.Spec.TargetNamespace, release.Spec.ReleaseName = c.name, c.target, c.given
		if got := release.releaseName(); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
