package manual_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

const examplesHead = `package examples

import (
	"context"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/listing"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var (
	_ plan.Reconciler = Reconciler{}
	_ plan.Finder     = Finder{}
)
`

// The overlay puts the examples where they may import our internal packages, without writing there.
func TestTheExamplesOfASourceAndAProviderMeetTheContract(t *testing.T) {
	code := []byte(examplesHead)
	for _, block := range codeBlocks(t, "CONTRIBUTING.md", "go") {
		code = append(code, block...)
	}
	dir, pkg := t.TempDir(), filepath.Join(testenv.Root(), "reconcilers", "internal", "examples")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(pkg, "examples.go"): filepath.Join(dir, "examples.go")}})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string][]byte{"examples.go": code, "overlay.json": overlay} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), pkg).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
