package envtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"
)

// download unpacks one of envtest's releases into bin. envtest itself downloads
// only as part of starting a control plane, and cannot be cancelled.
func download(ctx context.Context, bin string, version kubeVersion) error {
	text, err := get(ctx, envtest.DefaultBinaryAssetsIndexURL)
	if err != nil {
		return err
	}
	var index struct {
		Releases map[string]map[string]struct {
			Hash     string `json:"hash"`
			SelfLink string `json:"selfLink"`
		} `json:"releases"`
	}
	if err := yaml.Unmarshal(text, &index); err != nil {
		return fmt.Errorf("reading %s: %w", envtest.DefaultBinaryAssetsIndexURL, err)
	}
	release := version.newest(slices.Collect(maps.Keys(index.Releases)))
	entry, ok := index.Releases[release][fmt.Sprintf("envtest-%s-%s-%s.tar.gz", release, runtime.GOOS, runtime.GOARCH)]
	if !ok {
		return fmt.Errorf("envtest has no such release for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	archive, err := get(ctx, entry.SelfLink)
	if err != nil {
		return err
	}
	if fmt.Sprintf("%x", sha512.Sum512(archive)) != entry.Hash {
		return fmt.Errorf("%s does not match its published checksum", entry.SelfLink)
	}
	if err := unpack(archive, bin); err != nil {
		return fmt.Errorf("unpacking %s: %w", entry.SelfLink, err)
	}
	return nil
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func unpack(archive []byte, bin string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Base(header.Name)
		if header.Typeflag != tar.TypeReg || !slices.Contains(programs, strings.TrimSuffix(name, ".exe")) {
			continue
		}
		file, err := os.OpenFile(filepath.Join(bin, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, files)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
}
