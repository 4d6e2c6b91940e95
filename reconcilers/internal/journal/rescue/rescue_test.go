package rescue

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// Every later release must read the file in testdata/v1, and find it by its name.
func TestVersion1IsRead(t *testing.T) {
	ref := plan.Secret.On(plan.User, "test-1", "app")
	files := (&Store{Dir: filepath.Join("testdata", "v1")}).Of(ref)
	if len(files) != 1 {
		t.Fatalf("got %d files, want one named %s*", len(files), prefixOf(ref))
	}
	f := files[0]
	before, after := f.Previous.SecretData(), plan.NewLive(f.Replacement).SecretData()
	if f.Ref != ref || f.Identity.UID == "" || !slices.Equal(f.Kept, []string{".data.generated"}) || len(f.Previous.ManagedFields) == 0 ||
		string(before["user"]) != "old" || string(after["user"]) != "new" || string(after["generated"]) != "only-copy" {
		t.Errorf("got %+v", f)
	}
}

func TestUnreadableFileIsNamedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		`{"items": [{"data": "S3cret`:               "it is damaged",
		`{"items": [{}], "rescue": {"version": 2}}`: "needs a later release",
	} {
		store := &Store{Dir: t.TempDir()}
		path := filepath.Join(store.Dir, "secret-1.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		files, errs := store.All()
		if len(files) > 0 || len(errs) != 1 || !strings.Contains(errs[0].Error(), path) || !strings.HasSuffix(errs[0].Error(), want) {
			t.Errorf("%s: got %v, %v", text, files, errs)
		}
	}
}
