// Package hive finds the clusters of OpenShift Hive.
package hive

import (
	"errors"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const (
	group = "hive.openshift.io"
	// Prefix starts the keys of Hive's labels and annotations.
	Prefix = group + "/"

	// KubeconfigKey is that of the admin kubeconfig in its Secret.
	KubeconfigKey = "kubeconfig"
)

// ErrNoMetadata is the fault of a cluster that there is no way to.
var ErrNoMetadata = errors.New("the ClusterDeployment is installed, but spec.clusterMetadata names no admin kubeconfig")

var (
	DeploymentKind  = plan.Kind{APIVersion: group + "/v1", Name: "ClusterDeployment", Resource: "clusterdeployments", Namespaced: true}
	SyncSetKind     = plan.Kind{APIVersion: group + "/v1", Name: "SyncSet", Resource: "syncsets", Namespaced: true}
	ClusterSyncKind = plan.Kind{APIVersion: "hiveinternal.openshift.io/v1alpha1", Name: "ClusterSync", Resource: "clustersyncs", Namespaced: true}
)

// ClusterDeployment holds the fields of a ClusterDeployment that we read.
type ClusterDeployment struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ClusterName     string `json:"clusterName"`
		BaseDomain      string `json:"baseDomain"`
		Installed       bool   `json:"installed"`
		PowerState      string `json:"powerState"`
		ClusterMetadata struct {
			Kubeconfig localRef `json:"adminKubeconfigSecretRef"`
		} `json:"clusterMetadata"`
		Bundles      []Bundle `json:"certificateBundles"`
		ControlPlane struct {
			URLOverride  string `json:"apiURLOverride"`
			IPOverride   string `json:"apiServerIPOverride"`
			Certificates struct {
				Default    string `json:"default"`
				Additional []struct {
					Bundle string `json:"name"`
					Domain string `json:"domain"`
				} `json:"additional"`
			} `json:"servingCertificates"`
		} `json:"controlPlaneConfig"`
	} `json:"spec"`
	Status struct {
		InstallVersion string      `json:"installVersion"`
		Conditions     []condition `json:"conditions"`
	} `json:"status"`
}

type localRef struct {
	Name string `json:"name"`
}

type Bundle struct {
	Name   string   `json:"name"`
	Secret localRef `json:"certificateSecretRef"`
}

type condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Message string                 `json:"message"`
}

// condition returns the zero value if there is none of that type.
func (d *ClusterDeployment) condition(name string) condition {
	for _, c := range d.Status.Conditions {
		if c.Type == name {
			return c
		}
	}
	return condition{}
}

func (d *ClusterDeployment) is(name string) bool {
	return d.condition(name).Status == metav1.ConditionTrue
}

// annotated reads a boolean as Hive does: what does not parse is false.
func (d *ClusterDeployment) annotated(name string) bool {
	set, _ := strconv.ParseBool(d.Annotations[Prefix+name])
	return set
}

func (d *ClusterDeployment) IsFake() bool { return d.annotated("fake-cluster") }

// Beside names an object beside the ClusterDeployment on the hub.
func (d *ClusterDeployment) Beside(kind plan.Kind, name string) plan.Ref {
	return kind.On(plan.Management, d.Namespace, name)
}
