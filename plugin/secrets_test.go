//go:build unix

package plugin

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// A secretSet maps fragments of secret values to where they are from.
type secretSet map[string]string

func (s secretSet) remember(kubeconfig string) error {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return err
	}
	for name := range config.Contexts {
		s.add("the key of "+name, config.AuthInfos[name].ClientKeyData)
		restConfig, err := clientcmd.NewNonInteractiveClientConfig(*config, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
		if err != nil {
			return err
		}
		client, err := corev1.NewForConfig(restConfig)
		if err != nil {
			return err
		}
		secrets, err := client.Secrets("").List(context.Background(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, secret := range secrets.Items {
			for key, value := range secret.Data {
				// A CA's certificate is published, in cluster-info and in webhooks.
				if key != "ca.crt" && !strings.HasPrefix(key, "usage-") && key != "auth-extra-groups" {
					s.add(name+"/"+secret.Name+"/"+key, value)
				}
			}
		}
	}
	return nil
}

// add notes a value as it is, and as JSON carries it.
func (s secretSet) add(origin string, value []byte) {
	const shortest = 16
	if len(value) < shortest {
		return
	}
	s[string(value)] = origin
	s[base64.StdEncoding.EncodeToString(value)] = origin
	// A multi-line value would come out indented or escaped.
	if lines := strings.Split(string(value), "\n"); strings.Contains(lines[0], "PRIVATE KEY") {
		s[lines[2]] = origin
	}
}

func (s secretSet) absent(ts *testscript.TestScript, negated bool, files []string) {
	var found []string
	for _, file := range files {
		text := ts.ReadFile(file)
		for fragment, origin := range s {
			if strings.Contains(text, fragment) {
				found = append(found, origin+" is in "+file)
			}
		}
	}
	if negated != (len(found) > 0) {
		ts.Fatalf("secrets found: %q", found)
	}
}
