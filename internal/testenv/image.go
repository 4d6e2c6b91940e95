package testenv

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubectl-usercluster/kubectl-usercluster/envtest"
)

// HasNode reports whether the tests run on kind, whose clusters have a real kubelet.
func HasNode() bool { return os.Getenv("USERCLUSTER_BACKEND") == string(envtest.BackendKind) }

// LoadProgram makes an image of a Linux program, with no engine and no registry, and puts it
// on the cluster's node. It runs as the user that our Dockerfile names.
func (c *Cluster) LoadProgram(t testing.TB, program, tag string) {
	t.Helper()
	files := fstest.MapFS{
		"program": {Data: []byte(ReadFile(t, program)), Mode: 0o755},
		"tmp":     {Mode: fs.ModeDir | fs.ModeSticky | 0o777},
	}
	// ldd fails on a static program, which needs no library.
	libraries, _ := exec.CommandContext(t.Context(), "ldd", program).Output()
	for _, path := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
		files[strings.TrimPrefix(path, "/")] = &fstest.MapFile{Data: []byte(ReadFile(t, path)), Mode: 0o755}
	}
	layer := archive(t, files)
	config, err := json.Marshal(map[string]any{
		"os": "linux", "architecture": runtime.GOARCH,
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
		// The label gives each tag an ID of its own.
		"config": map[string]any{"Entrypoint": []string{"/program"}, "User": "65532:65532", "Labels": map[string]string{"tag": tag}},
	})
	must(t, err)
	manifest := fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, tag)
	image := archive(t, fstest.MapFS{"manifest.json": {Data: manifest}, "config.json": {Data: config}, "layer.tar": {Data: layer}})
	must(t, c.LoadImage(bytes.NewReader(image)))
}

func archive(t testing.TB, files fs.FS) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	must(t, writer.AddFS(files))
	must(t, writer.Close())
	return packed.Bytes()
}
