package records_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

func listsRecords(r testenv.Request) bool {
	return strings.HasSuffix(r.Path, "/secrets") && strings.Contains(r.Query.Get("labelSelector"), "owner=helm")
}

func TestDriftedReleasesShareTheListsOfTheirRecords(t *testing.T) {
	s := newScene(t, "helm")
	var want []string
	for i := range 30 {
		name := fmt.Sprint("app-", i)
		s.store(record{name: name, manifest: configMap(name, "")})
		want = append(want, "Missing ConfigMap "+name)
	}
	s.wantFindings(s.diff(), want...)
	if lists := slices.DeleteFunc(s.proxy.Requests(), func(r testenv.Request) bool { return !listsRecords(r) }); len(lists) > 6 {
		t.Errorf("%d lists of records for %d releases: %v", len(lists), len(want), lists)
	}
}

func TestARepairOfManyReleasesListsTheirRecordsOnceAndSeesAnUpgrade(t *testing.T) {
	for name, revision := range map[string]int{"the next revision": 2, "after a gap in the history": 5} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "helm")
			for i := range 60 {
				name := fmt.Sprint("app-", i)
				s.store(record{name: name, manifest: configMap(name, "")})
			}
			// app-9 is the last to be repaired.
			upgrade := sync.OnceFunc(func() { s.store(record{name: "app-9", revision: revision, manifest: configMap("next", "")}) })
			s.proxy.Intercept(testenv.Before(func(testenv.Request) { upgrade() }).When(testenv.Request.Write))
			s.repair()
			sparesEtcd := func(r testenv.Request) bool { return !listsRecords(r) || r.Query.Get("resourceVersion") == "0" }
			if lists := slices.DeleteFunc(s.proxy.Requests(), sparesEtcd); len(lists) > 12 {
				t.Errorf("%d lists of records from etcd for 60 releases", len(lists))
			}
			if s.Get(t, s.ref("ConfigMap", "app-9")) != nil || s.Get(t, s.ref("ConfigMap", "next")) == nil {
				t.Error("app-9 was repaired from its former revision")
			}
		})
	}
}

func TestAnUpgradeDuringACheckIsSeenAmongManyDriftedReleases(t *testing.T) {
	s := newScene(t, "helm")
	var want []string
	for i := range 5 {
		name := fmt.Sprint("app-", i)
		s.store(record{name: name, manifest: configMap(name, "")})
		want = append(want, "Missing ConfigMap "+name)
	}
	readsObjects := func(r testenv.Request) bool {
		return strings.Contains(r.Path, "/configmaps") && !strings.Contains(r.Query.Get("labelSelector"), "owner=helm")
	}
	upgrade := sync.OnceFunc(func() { s.store(record{name: "app-4", revision: 2, manifest: configMap("next", "")}) })
	s.proxy.Intercept(testenv.Before(func(testenv.Request) { upgrade() }).When(readsObjects))
	s.wantFindings(s.diff(), append(want[:4], "Missing ConfigMap next")...)
}

func TestOnlyTheLargestReleasesFailPastTheTotalLimit(t *testing.T) {
	s := newScene(t, "helm")
	s.deploy("helm", record{name: "small", manifest: configMap("small", "mode: wanted")})
	s.edit("ConfigMap", "small", "data: {mode: edited}")
	hooks := []any{map[string]string{"manifest": strings.Repeat("#", 50<<20)}}
	for i := range 4 {
		s.store(record{name: fmt.Sprint("large-", i), hooks: hooks})
	}
	got := s.diff()
	if failed := got.Clusters[0].Errors; len(failed) != 2 {
		t.Errorf("want two of the large releases to fail: %s", asJSON(failed))
	}
	wantText(t, got, "limit of 128 MiB", `"Modified"`)
}

// together holds back the answers to some requests until all have been sent. If one waits for another, the check runs out of time.
func together(requests ...func(testenv.Request) bool) testenv.Hook {
	var pending sync.WaitGroup
	arrivals := make([]func(), len(requests))
	for i := range arrivals {
		pending.Add(1)
		arrivals[i] = sync.OnceFunc(pending.Done)
	}
	all := make(chan struct{})
	go func() {
		pending.Wait()
		close(all)
	}()
	return func(ctx context.Context, _ http.ResponseWriter, r testenv.Request) bool {
		if i := slices.IndexFunc(requests, func(matches func(testenv.Request) bool) bool { return matches(r) }); i >= 0 {
			arrivals[i]()
			select {
			case <-all:
			case <-ctx.Done():
			}
		}
		return false
	}
}

func TestAReleasesRecordNamesakesAndControllersAreAskedForAtOnce(t *testing.T) {
	s := newScene(t, "helm/app")
	s.deploy("helm", record{name: "app", manifest: configMap("app", "mode: wanted")})
	s.proxy.Intercept(together(
		func(r testenv.Request) bool { return listsRecords(r) && r.Query.Has("resourceVersion") },
		func(r testenv.Request) bool { return listsRecords(r) && r.Path == "/api/v1/secrets" },
		listsRecords,
		func(r testenv.Request) bool { return r.Path == "/apis/helm.toolkit.fluxcd.io" },
		func(r testenv.Request) bool { return r.Path == "/apis/config.projectsveltos.io" },
	))
	s.wantFindings(s.diff())
}
