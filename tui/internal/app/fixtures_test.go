package app_test

import (
	"fmt"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func object(kind, namespace, name string, state report.ObjectState, action report.Action, changes ...report.Change) report.Object {
	return report.Object{
		Reconciler: "kkp-resources", State: state, Action: action, Changes: changes, Revision: 1,
		ObjectID: report.ObjectID{Server: report.ServerUser, APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name},
	}
}

func coreDNS() report.Object {
	o := object("Deployment", "kube-system", "coredns", report.ObjectModified, report.ActionUpdate,
		report.Change{
			Path: ".spec.template.spec.containers[name=coredns].image", Manager: "kubectl-edit", Time: noon.Add(-5 * time.Minute),
			Live: "registry.k8s.io/coredns:v1.9.3", Desired: "registry.k8s.io/coredns:v1.12.1",
		},
		report.Change{Path: ".spec.replicas", Live: 0, Desired: 2, Manager: "k9s", Time: noon.Add(-3 * time.Hour)})
	o.APIVersion, o.Effect = "apps/v1", "restarts its pods"
	return o
}

func sshKeys() report.Object {
	return object("Secret", "kube-system", "usersshkeys", report.ObjectModified, report.ActionUpdate, report.Change{
		Path: ".data.alice", Live: report.MaskedBefore, Desired: report.MaskedAfter, Manager: "kubectl-patch", Time: noon.Add(-40 * time.Second),
	})
}

func inSync() report.Object {
	return object("ConfigMap", "kube-system", "cluster-info", report.ObjectInSync, "")
}

func cluster(name string, state report.ClusterState, objects ...report.Object) report.Update {
	return report.Update{Cluster: &report.Cluster{
		ClusterInfo: report.ClusterInfo{Name: name, System: report.SystemKKP, Seed: "europe", Version: "1.33.4", Labels: map[string]string{"env": "prod"}},
		State:       state, Objects: objects,
	}}
}

// drifted is a fleet whose worst cluster, berlin, has drifted.
func drifted() []report.Update {
	berlin := cluster("berlin", report.ClusterDrifted, inSync(), coreDNS(), sshKeys(),
		object("ClusterRole", "", "system:node-reader", report.ObjectMissing, report.ActionCreate),
		object("ClusterRoleBinding", "", "dashboard", report.ObjectUnwanted, report.ActionDelete))
	lisbon := cluster("lisbon", report.ClusterDrifted, inSync(), coreDNS())
	lisbon.Cluster.Labels["env"] = "staging"
	for _, o := range []report.Object{coreDNS(), sshKeys()} {
		berlin.Events = append(berlin.Events, report.Event{Time: noon.Add(-30 * time.Second), Type: report.EventDrifted, Cluster: "berlin", Object: &o})
	}
	return []report.Update{berlin, lisbon, cluster("oslo", report.ClusterInSync, inSync())}
}

// troubled has a cluster in every state.
func troubled() []report.Update {
	unreachable := cluster("madrid", report.ClusterUnreachable)
	unreachable.Cluster.Reason = "dial tcp 192.0.2.7:6443: connect: connection refused"
	unreachable.Cluster.Errors = []report.Note{{Reconciler: "kkp-resources", Message: unreachable.Cluster.Reason}}

	paused := cluster("paris", report.ClusterSkipped)
	paused.Cluster.Reason = "paused: etcd restore in progress"
	paused.Cluster.Skipped = []report.Note{{Message: paused.Cluster.Reason}}

	expiring := cluster("rome", report.ClusterInSync, inSync())
	expiring.Cluster.Warnings = []report.Warning{{ID: "CertificateExpiring", Message: "the API server's certificate expires in 9 days"}}
	expiring.Events = []report.Event{{Time: noon.Add(-time.Second), Type: report.EventWarning, Cluster: "rome", Warning: &expiring.Cluster.Warnings[0]}}

	forbidden := object("Secret", "kube-system", "cloud-config", report.ObjectError, "")
	forbidden.Message = `secrets "cloud-config" is forbidden: User "oncall" cannot get resource "secrets"`
	failing := cluster("vienna", report.ClusterError, forbidden)
	failing.Cluster.Reason = forbidden.Message

	return append(drifted(), unreachable, paused, expiring, failing, cluster("zurich", report.ClusterPending))
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "4"
  name: coredns
  namespace: kube-system
spec:
  replicas: %d
  selector:
    matchLabels:
      app: coredns
  template:
    metadata:
      labels:
        app: coredns
    spec:
      containers:
      - args:
        - -conf
        - /etc/coredns/Corefile
        image: registry.k8s.io/coredns:%s
        name: coredns
      dnsPolicy: Default
`

// withDetails adds what only Inspect gives.
func withDetails(o report.Object) report.Object {
	body := fmt.Sprintf("kind: %s\nmetadata:\n  name: %s\n", o.Kind, o.Name)
	switch {
	case o.Kind == "Deployment" && o.State == report.ObjectModified:
		o.Bodies = &report.Bodies{Live: fmt.Sprintf(deployment, 0, "v1.9.3"), Desired: fmt.Sprintf(deployment, 2, "v1.12.1")}
		o.Foreign = []report.Change{{
			Path: `.metadata.annotations["deployment.kubernetes.io/revision"]`, Live: "4",
			Manager: "kube-controller-manager", Time: noon.Add(-5 * time.Minute),
		}}
	case o.State == report.ObjectModified:
		o.Bodies = &report.Bodies{Live: fmt.Sprintf("data:\n  key: '%v'\n%s", o.Changes[0].Live, body), Desired: fmt.Sprintf("data:\n  key: '%v'\n%s", o.Changes[0].Desired, body)}
	case o.State == report.ObjectMissing:
		o.Bodies = &report.Bodies{Desired: body}
	case o.State == report.ObjectUnwanted:
		o.Bodies = &report.Bodies{Live: body}
	case o.State == report.ObjectInSync:
		o.Bodies = &report.Bodies{Live: body, Desired: body}
	}
	return o
}
