package plan

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRefs(t *testing.T) {
	for want, ref := range map[[2]string]Ref{
		{"Secret a/b", ""}: Secret.On(User, "a", "b"),
		{"ClusterRole b", "rbac.authorization.k8s.io"}: ClusterRole.On(User, "", "b"),
	} {
		if got := [2]string{ref.String(), ref.Kind.Group()}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if _, known := BuiltinKind("autoscaling/v1", HorizontalPodAutoscaler.Name); known {
		t.Error("a kind is known under a version that is not listed")
	}
}

func TestSecretData(t *testing.T) {
	data := map[string][]byte{"binary": {0, 255}, "empty": {}}
	if difference := cmp.Diff(data, NewLive(Body{"data": EncodeSecretData(data)}).SecretData()); difference != "" {
		t.Error(difference)
	}
	var absent *Live
	if len(absent.SecretData()) > 0 || absent.Text("metadata", "name") != "" {
		t.Error("an absent object has fields")
	}
}

func TestOnlyARealMinterGenerates(t *testing.T) {
	called := errors.New("called")
	generate := func() (map[string][]byte, error) { return nil, called }
	if data, err := (Minter{}).Data([]string{"key"}, generate); err != nil || string(data["key"]) != Placeholder {
		t.Errorf("got %q, %v; want a placeholder", data, err)
	}
	if _, err := (Minter{Real: true}).Data(nil, generate); !errors.Is(err, called) {
		t.Errorf("got %v, want the generator's error", err)
	}
}
