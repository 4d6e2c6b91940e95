package envtest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

type binaries struct{ etcd, apiServer, controllerManager string }

func findBinaries(context.Context, kubeVersion, *progress) (binaries, error) {
	find := func(name string) string {
		path, _ := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name))
		return path
	}
	found := binaries{find("etcd"), find("kube-apiserver"), find("kube-controller-manager")}
	if found.etcd == "" || found.apiServer == "" {
		return found, errors.New("etcd and kube-apiserver were not found: set KUBEBUILDER_ASSETS")
	}
	return found, nil
}
