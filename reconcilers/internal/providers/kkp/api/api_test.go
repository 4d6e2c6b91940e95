package api

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var commit = strings.Repeat("0a", 20)

func deployment(container, image, version string, args ...any) *plan.Live {
	return plan.NewLive(plan.Body{
		"metadata": plan.Body{"labels": plan.Body{"app.kubernetes.io/version": version}},
		"spec": plan.Body{"template": plan.Body{"spec": plan.Body{"containers": []any{
			plan.Body{"name": "sidecar", "image": "sidecar:v1.0.0"},
			plan.Body{"name": container, "image": image, "args": args},
		}}}},
	})
}

func TestRewriteImage(t *testing.T) {
	for _, test := range []struct{ image, registry, want string }{
		{"busybox", "", "docker.io/library/busybox"},
		{"busybox:1.36", "r.example/x", "r.example/x/library/busybox:1.36"},
		{"team/app", "", "docker.io/team/app"},
		{"index.docker.io/app", "", "docker.io/library/app"},
		{"localhost/app", "", "localhost/app"},
		{"host:5000/app:v1", "r.example", "r.example/app:v1"},
		{"quay.io/a/b:v1@sha256:00", "r.example:443", "r.example:443/a/b:v1@sha256:00"},
	} {
		if got := RewriteImage(test.image, test.registry); got != test.want {
			t.Errorf("RewriteImage(%q, %q) = %q, want %q", test.image, test.registry, got, test.want)
		}
	}
}

func TestParseFlags(t *testing.T) {
	got := ParseFlags([]string{"program", "-a=1", "--b", "two", "-empty", "", "-bare", "-json", `{"k":"x=y"}`, "-a=3=4", "-last"})
	want := map[string]string{"a": "3=4", "b": "two", "empty": "", "bare": "true", "json": `{"k":"x=y"}`, "last": "true"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeSeedManager(t *testing.T) {
	for _, test := range []struct {
		name, image, label string
		args               []any
		want               func(*SeedManager)
	}{
		{"a release", "q.io/kkp:v2.31.0", "v2.31.0", nil, func(*SeedManager) {}},
		{"no label", "q.io:443/kkp:v2.31.0", "", nil, func(*SeedManager) {}},
		{"retagged", "q.io/kkp:approved", "v2.31.0", nil, func(*SeedManager) {}},
		{"digest only", "q.io/kkp@sha256:00", "v2.31.0", nil, func(*SeedManager) {}},
		{"a development build", "q.io/kkp:" + commit, "v2.31.0", nil, func(m *SeedManager) { m.Tag = commit }},
		{"enterprise", "q.io/kkp-ee:v2.31.0", "", nil, func(m *SeedManager) { m.Community, m.Repository = false, communityRepository+"-ee" }},
		{"MLA without its gate", "kkp:v2.31.0", "", []any{"-enable-user-cluster-mla", "-feature-gates=UserClusterMLA=false"}, func(*SeedManager) {}},
		{"the gate without MLA", "kkp:v2.31.0", "", []any{"-feature-gates=UserClusterMLA=true"}, func(*SeedManager) {}},
		{
			"every flag", "kkp:v2.31.0", "",
			[]any{
				"-seed-name=s", "-worker-name=w", "-kubermatic-image=r", "-overwrite-registry= m/x/ ", "-tunneling-agent-ip=192.0.2.1",
				"-enable-user-cluster-mla", "-feature-gates=Other=false,UserClusterMLA=true",
			},
			func(m *SeedManager) {
				m.SeedName, m.WorkerName, m.Repository, m.Registry, m.TunnelingAgentIP, m.MLA = "s", "w", "r", "m/x", "192.0.2.1", true
				m.Community = false
			},
		},
	} {
		want := &SeedManager{Version: "v2.31.0", Tag: "v2.31.0", Repository: communityRepository, TunnelingAgentIP: defaultTunnelingAgentIP, Community: true}
		test.want(want)
		got, err := DecodeSeedManager(deployment("controller-manager", test.image, test.label, test.args...))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", test.name, err, diff)
		}
	}
	if _, err := DecodeSeedManager(deployment("other", "kkp", "")); err == nil {
		t.Error("a Deployment without the container was accepted")
	}
}

func TestGuardSeed(t *testing.T) {
	const failing = corev1.ConditionFalse
	for _, test := range []struct {
		name               string
		version, tag       string
		condition          Condition
		controllerTag      string
		release            Release
		warnings           string
		refuses, deferring bool
	}{
		{name: "known", version: "v2.30.6", tag: "v2.30.6", release: V2_30},
		{name: "an earlier patch", version: "v2.29.3", tag: "v2.29.3", release: Release{2, 29, 3}},
		{name: "the oldest", version: "v2.28.0", tag: "v2.28.0", release: Release{2, 28, 0}},
		{name: "a later patch", version: "v2.29.11", tag: "v2.29.11", release: Release{2, 29, 11}, warnings: "VersionSkew", deferring: true},
		{name: "newer minor", version: "v2.32.0", tag: "v2.32.0", release: V2_31, warnings: "UnknownVersion", refuses: true},
		{name: "older minor", version: "v2.20.1", tag: "v2.20.1", release: V2_28, warnings: "UnknownVersion", refuses: true},
		{name: "another major", version: "v3.30.6", tag: "v3.30.6", release: V2_31, warnings: "UnknownVersion", refuses: true},
		{name: "pre-release", version: "v2.31.0-rc.1", tag: "v2.31.0-rc.1", release: V2_31, warnings: "UnknownVersion", refuses: true},
		{name: "no version", release: V2_31, warnings: "UnknownVersion", refuses: true},
		{name: "an image changed by hand", version: "v2.31.0", tag: "v2.32.0", release: V2_31, warnings: "UnknownVersion", refuses: true},
		{name: "a commit, named by the cluster", version: commit, tag: commit, condition: Condition{KubermaticVersion: "v2.30.6"}, release: V2_30},
		{
			name: "waiting, by the version", version: "v2.31.0", tag: "v2.31.0", condition: Condition{KubermaticVersion: "v2.30.6"},
			release: V2_31, warnings: "Upgrading", refuses: true,
		},
		{
			name: "waiting, by the status", version: "v2.31.0", tag: "v2.31.0", condition: Condition{failing, "v2.31.0"}, controllerTag: "v2.30.6",
			release: V2_31, warnings: "Upgrading", refuses: true,
		},
		{name: "failing, but rolled", version: "v2.31.0", tag: "v2.31.0", condition: Condition{failing, "v2.31.0"}, controllerTag: "v2.31.0", release: V2_31},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, ignore := range []bool{false, true} {
				target := Target{Installation: &Installation{Options: Options{IgnoreVersion: ignore}}, Cluster: &Cluster{}}
				target.Cluster.Status.Conditions = map[string]Condition{reconciledCondition: test.condition}
				verdict := target.GuardSeed(&SeedManager{Version: test.version, Tag: test.tag}, deployment(ControllerDeployment, "kkp:"+test.controllerTag, ""))
				var p plan.Plan
				verdict.Apply(&p, SeedFieldManager)
				var ids []string
				for _, warning := range p.Warnings {
					ids = append(ids, warning.ID)
				}
				got := []any{verdict.Release, strings.Join(ids, " "), p.Hold.Holds(), len(p.DeferTo) > 0}
				if diff := cmp.Diff([]any{test.release, test.warnings, test.refuses && !ignore, test.deferring}, got); diff != "" {
					t.Errorf("ignoring the version: %t\n%s", ignore, diff)
				}
			}
		})
	}
}
