package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
)

// Files are the inputs that the user supplies, for all clusters.
type Files struct {
	crds        build.CRDFiles
	credentials *corev1.Secret
}

// LoadFiles reads the files that the options name.
func LoadFiles(options api.Options) (files Files, err error) {
	if options.CRDDir != "" {
		if files.crds, err = loadCRDs(options.CRDDir); err != nil {
			return Files{}, fmt.Errorf("reading KKP's CRDs: %w", err)
		}
	}
	if options.OpenShiftCredentialsFile != "" {
		if files.credentials, err = loadCredentials(options.OpenShiftCredentialsFile); err != nil {
			return Files{}, fmt.Errorf("reading the OpenShift credentials: %w", err)
		}
	}
	return files, nil
}

func loadCRDs(dir string) (build.CRDFiles, error) {
	crds := build.CRDFiles{}
	// The trailing separator follows a directory that is a link.
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := addCRDs(crds, content); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	if err == nil && len(crds) == 0 {
		err = fmt.Errorf("%s holds no CustomResourceDefinition", dir)
	}
	return crds, err
}

func addCRDs(crds build.CRDFiles, content []byte) error {
	documents := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(content), len(content))
	for {
		var document any
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		body, _ := document.(plan.Body)
		if body["kind"] != plan.CustomResourceDefinition.Name || body["apiVersion"] != plan.CustomResourceDefinition.APIVersion {
			continue
		}
		// The trip through its type spells the CRD as a server would.
		var crd apiextensionsv1.CustomResourceDefinition
		if err := plan.NewLive(body).Decode(&crd); err != nil {
			return err
		}
		stored, err := plan.BodyOf(&crd)
		if err != nil {
			return err
		}
		crds[crd.Name] = append(crds[crd.Name], plan.NewLive(stored))
	}
}

func loadCredentials(path string) (*corev1.Secret, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{}
	// The parser's own message may quote a credential.
	if yaml.Unmarshal(content, secret) != nil || secret.Kind != "" && secret.Kind != plan.Secret.Name {
		return nil, fmt.Errorf("%s is not a Secret in YAML or JSON, with its data in base64", path)
	}
	if secret.Name == "" || len(secret.Data)+len(secret.StringData) == 0 {
		return nil, fmt.Errorf("%s: the Secret needs a name and data", path)
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, value := range secret.StringData {
		data[key] = []byte(value)
	}
	secret.Data = data
	return secret, nil
}
