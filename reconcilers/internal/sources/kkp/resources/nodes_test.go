package resources_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/kkp/api"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const distribution = "x-kubernetes.io/distribution"

func nodeDocument(name, image, labels string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s}}, status: {nodeInfo: {osImage: %q}}}", name, labels, image)
}

func TestNodesGetTheClustersLabelsAndTheirDistribution(t *testing.T) {
	w := newOwnWorld(t)
	w.options.Objects = []string{"Node"}
	w.runController(t, "v2.31.0", "-node-labels", `{"team":"shop","blank":""}`)
	labelled := func(name string) map[string]string { return map[string]string{"team": "shop", distribution: name} }
	nodes := []struct {
		image, labels string
		want          map[string]string
	}{
		{"Ubuntu 24.04.1 LTS", "", labelled("ubuntu")},
		{"Red Hat Enterprise Linux 9.4 (Plow)", distribution + ": ubuntu", labelled("rhel")},
		{"Rocky Linux 9.4, like RHEL", "team: other", labelled("rockylinux")},
		{"amzn2", "blank: set, own: kept", map[string]string{"team": "shop", distribution: "amzn2", "blank": "", "own": "kept"}},
		{"Talos (v1.8.0)", "team: other", map[string]string{"team": "other"}},
	}
	for i, node := range nodes {
		w.user.Create(t, "kubelet", nodeDocument(fmt.Sprint("node-", i), node.image, node.labels))
	}
	wantOutOfSync(t, w.check(t), "Node node-0", "Node node-1", "Node node-2", "Node node-3")
	w.converge(t)
	for i, node := range nodes {
		if got := w.user.Get(t, ref(fmt.Sprint("Node node-", i))).GetLabels(); !maps.Equal(got, node.want) {
			t.Errorf("a Node with %q has the labels %q, want %q", node.image, got, node.want)
		}
	}
	if reads := slices.DeleteFunc(w.proxy.Requests(), func(r testenv.Request) bool { return !strings.Contains(r.Path, "/nodes") }); len(reads) != 1 {
		t.Errorf("the Nodes were read by %v, want one list", reads)
	}
}

func TestFlatcarsObjectsFollowItsNodes(t *testing.T) {
	const operator, agent = "Deployment kube-system/flatcar-linux-update-operator", "DaemonSet kube-system/flatcar-linux-update-agent"
	w := newOwnWorld(t)
	w.options.Objects = []string{"*/flatcar-linux-update-operator", "*/flatcar-linux-update-operator-sa", "*/flatcar-linux-update-agent"}
	w.options.Prune = true
	w.runController(t, "v2.31.0", "-overwrite-registry=mirror.example.com", "-update-window-start", "Mon 04:00", "-update-window-length", "1h")
	theirs := testenv.Objects(t, testenv.ReadFile(t, "testdata/flatcar.yaml"))
	all := recordedNames(theirs)
	deleted := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return strings.HasPrefix(name, "Role") })
	removeAll := func() {
		for _, name := range all {
			if w.stored(t, name) != nil {
				w.user.Delete(t, ref(name))
			}
		}
	}

	// A user may run the same program on a cluster that KKP never knew to have Flatcar.
	w.user.CreateObjects(t, "helm", theirs...)
	wantSameNames(t, "checked without a Node", namesOf(w.wantQuiet(t)), nil)
	removeAll()

	w.user.Create(t, "kubelet", nodeDocument("worker", "Flatcar Container Linux by Kinvolk 4081.2.0 (Oklo)", ""))
	wantOutOfSync(t, w.check(t), all...)
	w.converge(t)
	w.wantAsRecorded(t, theirs)

	removeAll()
	w.install(t, theirs)
	w.wantOwnership(t, map[string]ownership{
		operator: {
			Kept:     []string{"spec.template.spec.volumes", "spec.template.spec.securityContext.supplementalGroups", "metadata.labels[extra key]"},
			Reverted: []string{"spec.replicas", "spec.strategy.rollingUpdate.maxSurge", "spec.template.metadata.labels.extra"},
		},
		agent: {
			Kept:     []string{"spec.template.spec.securityContext.supplementalGroups"},
			Reverted: []string{"spec.template.spec.volumes", "spec.template.spec.tolerations"},
		},
	})
	w.user.Patch(t, person, ref(agent), "{spec: {template: {spec: {securityContext: {seccompProfile: null}}}}}")
	wantOutOfSync(t, w.check(t), agent)

	w.user.Delete(t, ref("Node worker"))
	wantOutOfSync(t, w.check(t), deleted...)
	w.converge(t)
	for _, name := range all {
		if gone := w.stored(t, name) == nil; gone != slices.Contains(deleted, name) {
			t.Errorf("%s is gone: %t", name, gone)
		}
	}
}

// watch repairs until the test ends, and returns once it follows the cluster.
func (w *world) watch(t *testing.T) {
	fleet, ready := w.open(t), make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { stop(); running.Wait() })
	running.Go(func() {
		defer stop()
		if err := fleet.Watch(ctx, reconcilers.WatchOptions{Repair: true, Ready: func() { close(ready) }}, func(report.Update) {}); err != nil {
			t.Error(err)
		}
	})
	select {
	case <-ready:
	case <-ctx.Done():
		t.FailNow()
	}
}

func (w *world) await(t *testing.T, name string, want any, path ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := w.stored(t, name).Field(path...); got != want {
			return fmt.Errorf("%s of %s is %v, want %v", path, name, got, want)
		}
		return nil
	})
}

func TestWatchTreatsLateArrivalsAsKKPDoes(t *testing.T) {
	const automount = "automountServiceAccountToken"
	w := newOwnWorld(t)
	w.options.Objects = []string{"Namespace", "ServiceAccount/default", "Role/namespace-viewer", "Node"}
	w.user.Create(t, "addon", sourceRole)
	w.watch(t)
	addAccount := func(namespace string) {
		w.user.Create(t, "kube-controller-manager", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: "+namespace+"}}")
	}

	w.user.Create(t, person, namespaceDocument("late"))
	addAccount("late")
	w.await(t, "Role late/namespace-viewer", "userClusterRole", "metadata", "labels", "component")

	w.runController(t, api.V2_31.String(), "-opa-integration")
	w.await(t, "Role gatekeeper-system/namespace-viewer", "userClusterRole", "metadata", "labels", "component")
	addAccount("gatekeeper-system")
	w.await(t, "ServiceAccount gatekeeper-system/default", false, automount)
	if token := w.stored(t, "ServiceAccount late/default").Field(automount); token != nil {
		t.Errorf("in a user's namespace, which KKP leaves alone, %s is %v", automount, token)
	}

	w.user.Create(t, "kubelet", nodeDocument("worker", "", ""))
	w.user.Create(t, person, namespaceDocument("later"))
	w.await(t, "Role later/namespace-viewer", "userClusterRole", "metadata", "labels", "component")
	w.user.Patch(t, "kubelet", ref("Node worker"), "{status: {nodeInfo: {osImage: Ubuntu}}}", "status")
	w.await(t, "Node worker", "ubuntu", "metadata", "labels", distribution)

	// Each pass lists the Nodes once, and a relabelling takes a few.
	const heartbeats = 40
	w.proxy.Reset()
	for beat := range heartbeats {
		w.user.Patch(t, "kubelet", ref("Node worker"), fmt.Sprintf("{status: {nodeInfo: {bootID: boot-%d}}}", beat), "status")
	}
	w.user.Patch(t, person, ref("Node worker"), "{metadata: {labels: null}}")
	w.await(t, "Node worker", "ubuntu", "metadata", "labels", distribution)
	if lists := slices.DeleteFunc(w.proxy.Requests(), func(r testenv.Request) bool { return !strings.HasSuffix(r.Path, "/nodes") }); len(lists) > 7 {
		t.Errorf("%d heartbeats caused %d lists of the Nodes", heartbeats, len(lists))
	}
}
