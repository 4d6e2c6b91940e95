package flux

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fluxdemo"
)

// packHeaders makes an archive whose files hold zeros. The last file may be cut short.
func packHeaders(t *testing.T, whole bool, headers ...tar.Header) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipper)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		if whole {
			_, _ = archive.Write(make([]byte, header.Size))
		}
	}
	_, _ = archive.Close(), zipper.Close()
	return packed.Bytes()
}

func unlimited() *budget { return &budget{limit: maxAllArtifacts} }

func TestUnpackLeavesOutLinks(t *testing.T) {
	packed := packHeaders(t, true,
		tar.Header{Name: ".", Typeflag: tar.TypeDir},
		tar.Header{Name: "./b/with space@1.yaml", Size: 1},
		tar.Header{Name: "a.yaml", Size: 1},
		tar.Header{Name: "out.yaml", Typeflag: tar.TypeSymlink, Linkname: "../outside.yaml"},
		tar.Header{Name: "hard.yaml", Typeflag: tar.TypeLink, Linkname: "a.yaml"},
	)
	files, err := unpack(packed, fmt.Sprintf("sha512:%x", sha512.Sum512(packed)), unlimited())
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(files.files)); !slices.Equal(got, []string{"/a.yaml", "/b/with space@1.yaml"}) {
		t.Errorf("the files are %q", got)
	}
	if got := files.directories["/"]; !slices.Equal(got, []string{"a.yaml", "b"}) {
		t.Errorf("the root has %q", got)
	}
}

func TestUnpackRefuses(t *testing.T) {
	small := fluxdemo.Pack(map[string]string{"a.yaml": "a: b"})
	deep := make([]tar.Header, 250)
	for i := range deep {
		deep[i].Name = fmt.Sprint(i, strings.Repeat("/d", 500))
	}
	for name, test := range map[string]struct {
		packed       []byte
		digest, want string
		all          *budget
	}{
		"another digest":       {packed: small, digest: fluxdemo.Digest(nil), want: "does not have the digest"},
		"an unknown algorithm": {packed: small, digest: "md5:00", want: `algorithm "md5"`},
		"no archive":           {packed: []byte("<html>"), want: "not a whole .tar.gz"},
		"half an archive":      {packed: small[:len(small)/2], want: "not a whole .tar.gz"},
		"a path upwards":       {packed: packHeaders(t, true, tar.Header{Name: "a/../../b"}), want: "leads out of it"},
		"an absolute path":     {packed: packHeaders(t, true, tar.Header{Name: "/b"}), want: "leads out of it"},
		"a long path":          {packed: packHeaders(t, true, tar.Header{Name: strings.Repeat("a", 2000)}), want: "limit of 1024 bytes"},
		"a huge file":          {packed: packHeaders(t, false, tar.Header{Name: "a", Size: 1 << 40}), want: "limit of 128 MiB"},
		"a huge other entry":   {packed: packHeaders(t, true, tar.Header{Name: "a", Typeflag: tar.TypeCont, Size: maxUnpacked}), want: "limit of 128 MiB"},
		"many directories":     {packed: packHeaders(t, true, deep...), want: "more files than the limit"},
		"too much in all":      {packed: small, all: &budget{limit: 100, what: "all are"}, want: "all are larger"},
	} {
		if test.digest == "" {
			test.digest = fluxdemo.Digest(test.packed)
		}
		if test.all == nil {
			test.all = unlimited()
		}
		if _, err := unpack(test.packed, test.digest, test.all); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gives the error %v, want %q", name, err, test.want)
		}
	}
}
