package atomicfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteKeepsLinksAndPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("file", []byte("old"), 0o600), os.Symlink("file", "link")); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat("file")
	if err := Write("link", []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile("file")
	after, _ := os.Stat("file")
	target, _ := os.Readlink("link")
	entries, _ := os.ReadDir(".")
	if string(data) != "new" || after.Mode() != before.Mode() || target != "file" || len(entries) != 2 {
		t.Errorf("the file has %q and mode %v, the link leads to %q, and the directory holds %v", data, after.Mode(), target, entries)
	}
}

// What a reader sees at any moment is what a kill at that moment would leave.
func TestAReaderSeesOnlyWholeFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	versions := [][]byte{bytes.Repeat([]byte("a"), 1<<20), bytes.Repeat([]byte("b"), 1<<19)}
	done := make(chan error, 1)
	err := Write(path, versions[0], 0o600)
	go func() {
		for i := 0; i < 20 && err == nil; i++ {
			err = Write(path, versions[i%2], 0o600)
		}
		done <- err
	}()
	for len(done) == 0 {
		if data, err := os.ReadFile(path); err != nil || !bytes.Equal(data, versions[0]) && !bytes.Equal(data, versions[1]) {
			t.Errorf("read %d bytes: %v", len(data), err)
			break
		}
	}
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}
