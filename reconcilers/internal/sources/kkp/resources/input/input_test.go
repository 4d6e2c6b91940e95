package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
)

func TestLoadFilesNamesWhatIsWrong(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b}"
	for _, test := range []struct {
		credentials   bool
		content, want string
	}{
		{false, "# CRDs\n---\n" + crd + "}\n---\n- no object", ""},
		{false, "", "holds no CustomResourceDefinition"},
		{false, "kind: Secret", "holds no CustomResourceDefinition"},
		{false, "a: [", "file.yaml: "},
		{false, "---\n" + crd + ", spec: {versions: 1}}", "file.yaml: "},
		{true, "{metadata: {name: aws-creds}, stringData: {id: hush}}", ""},
		{true, "{metadata: {name: aws-creds}, data: {id: hush!}}", "file.yaml is not a Secret"},
		{true, "{kind: ConfigMap, metadata: {name: aws-creds}, data: {id: hush}}", "file.yaml is not a Secret"},
		{true, "{stringData: {id: hush}}", "needs a name and data"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "file.yaml")
		if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		options := api.Options{CRDDir: dir}
		if test.credentials {
			options = api.Options{OpenShiftCredentialsFile: path}
		}
		switch files, err := LoadFiles(options); {
		case err == nil && (test.want != "" || len(files.crds["a.b"]) == 0 && files.credentials == nil):
			t.Errorf("%q gave %+v, want the error %q", test.content, files, test.want)
		case err != nil && (test.want == "" || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hush")):
			t.Errorf("%q gave the error %v, want %q", test.content, err, test.want)
		}
	}
}

func TestAConsoleCallbackIsAnAbsoluteURL(t *testing.T) {
	for given, valid := range map[string]bool{
		"": true, "https://console.example.com/auth/callback": true, "http://localhost:9000/cb?a=b": true,
		"not a uri": false, "console.example.com/cb": false, "/cb": false, "https:///cb": false,
		"ftp://example.com": false, "https://example.com/#cb": false, "https://exam ple.com": false,
	} {
		if err := CheckConsoleCallback(given); (err == nil) != valid {
			t.Errorf("%q: got %v, want it valid: %t", given, err, valid)
		}
	}
}
