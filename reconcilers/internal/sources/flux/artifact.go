package flux

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
)

// Flux sets no limit on an artifact, and a tenant decides what is in it.
const (
	maxPacked   = 64 << 20
	maxUnpacked = 128 << 20
	maxEntries  = 100_000
	// maxPath also bounds the directories that one entry implies.
	maxPath = 1024
	// maxAllArtifacts bounds the packed and unpacked bytes of all of a cluster's artifacts together.
	maxAllArtifacts = 1 << 30
)

// A budget is a number of bytes that several goroutines draw on.
type budget struct {
	limit int64
	// what completes "... larger than the limit".
	what  string
	spent atomic.Int64
}

func (b *budget) spend(bytes int) error {
	if b.spent.Add(int64(bytes)) > b.limit {
		return fmt.Errorf("%s larger than the limit of %d MiB", b.what, b.limit>>20)
	}
	return nil
}

// matchesDigest reports whether content has a digest that is written as ALGORITHM:HEX.
func matchesDigest(content []byte, digest string) (bool, error) {
	algorithm, want, _ := strings.Cut(digest, ":")
	var sum []byte
	switch algorithm {
	case "sha256":
		sum = new(sha256.Sum256(content))[:]
	case "sha384":
		sum = new(sha512.Sum384(content))[:]
	case "sha512":
		sum = new(sha512.Sum512(content))[:]
	default:
		return false, fmt.Errorf("the digest's algorithm %.20q is not sha256, sha384 or sha512", algorithm)
	}
	return hex.EncodeToString(sum) == want, nil
}

// A tree holds the files of an artifact in memory. Its paths are clean, and start with a slash.
type tree struct {
	files map[string][]byte
	// directories holds the names in each directory, sorted.
	directories map[string][]string
}

var errNoArchive = errors.New("it is not a whole .tar.gz archive")

// unpack reads an artifact once its digest is right. Like Flux, it leaves out links.
func unpack(packed []byte, digest string, all *budget) (*tree, error) {
	switch matches, err := matchesDigest(packed, digest); {
	case err != nil:
		return nil, err
	case !matches:
		return nil, errors.New("it does not have the digest that its source's status gives")
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errNoArchive
	}
	own := &budget{limit: maxUnpacked, what: "unpacked, it is"}
	// Headers and entries that are left out are unpacked too, and count as well.
	stream := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	t := &tree{files: map[string][]byte{}, directories: map[string][]string{"/": nil}}
	err = t.addAll(tar.NewReader(stream), own)
	if stream.N == 0 {
		err = own.spend(maxUnpacked + 1)
	}
	if err = cmp.Or(err, all.spend(len(packed)+maxUnpacked-int(stream.N))); err != nil {
		return nil, err
	}
	for _, names := range t.directories {
		slices.Sort(names)
	}
	return t, nil
}

func (t *tree) addAll(archive *tar.Reader, size *budget) error {
	for entries := 1; ; entries++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errNoArchive
		case max(entries, len(t.files)+len(t.directories)) > maxEntries:
			return fmt.Errorf("it has more files than the limit of %d", maxEntries)
		case len(header.Name) > maxPath:
			return fmt.Errorf("it has a path that is longer than the limit of %d bytes", maxPath)
		case path.IsAbs(header.Name) || slices.Contains(strings.Split(header.Name, "/"), ".."):
			return fmt.Errorf("the path %q leads out of it", header.Name)
		}
		name := path.Join("/", header.Name)
		switch header.Typeflag {
		case tar.TypeDir:
			t.addDirectory(name)
		case tar.TypeReg:
			if err := size.spend(int(min(header.Size, maxUnpacked+1))); err != nil {
				return err
			}
			content := make([]byte, header.Size)
			if _, err := io.ReadFull(archive, content); err != nil {
				return errNoArchive
			}
			t.enter(name)
			t.files[name] = content
		}
	}
}

func (t *tree) addDirectory(name string) {
	if !t.isDirectory(name) {
		t.enter(name)
		t.directories[name] = nil
	}
}

// enter lists a new name in its directory.
func (t *tree) enter(name string) {
	if parent := path.Dir(name); !t.isFile(name) && !t.isDirectory(name) {
		t.addDirectory(parent)
		t.directories[parent] = append(t.directories[parent], path.Base(name))
	}
}

func (t *tree) isFile(name string) bool {
	_, found := t.files[name]
	return found
}

func (t *tree) isDirectory(name string) bool {
	_, found := t.directories[name]
	return found
}
