package drift_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

var everyFault = flag.Bool("every-fault", false, "put every fault at each request, and not only one that the seed picks")

const frozenSecret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: app}, immutable: %t, stringData: {user: %s}}\n"

// newUpgrade has a repair ahead that creates, updates, re-creates and prunes.
// The Secret that it re-creates has a key of which there is no other copy.
func newUpgrade(t *testing.T) *subject {
	t.Helper()
	const role = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: dropped}}\n"
	const account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: added}}\n"
	s := newSubject(t, configMap("app", "a: old")+fmt.Sprintf(frozenSecret, false, "old")+role)
	s.applySet = "set"
	s.wantDrift(s.tryRepair())
	s.patch(controller, "Secret", "app", "{immutable: true, data: {generated: b25seS1jb3B5}}")
	s.create(person, configMap("bystander", "a: b"))
	s.manifest = configMap("app", "a: new") + fmt.Sprintf(frozenSecret, true, "new") + account
	s.options.Prune, s.options.Recreate, s.options.Ignore = true, true, []string{"Secret/app:.data.generated"}
	s.options.RescueDir = t.TempDir()
	s.journaled(false)
	return s
}

// isUpgraded says for each object of newUpgrade whether it is as wanted.
func (s *subject) isUpgraded() map[string]bool {
	return map[string]bool{
		"ConfigMap/app":        strings.Contains(asJSON(s.get("ConfigMap", "app")), `"a":"new"`),
		"Secret/app":           strings.Contains(asJSON(s.get("Secret", "app")), `"data":{"generated":"b25seS1jb3B5","user":"bmV3"}`),
		"ServiceAccount/added": s.get("ServiceAccount", "added") != nil,
		"Role/dropped":         s.get("Role", "dropped") == nil,
	}
}

func (s *subject) rescueFiles() []string {
	files, _ := filepath.Glob(filepath.Join(s.options.RescueDir, "*"))
	return files
}

// wantNothingLost checks a report, and the cluster, after a repair that met a fault.
func (s *subject) wantNothingLost(got *report.Report) {
	s.t.Helper()
	if !strings.Contains(asJSON(s.get("Secret", "app")), "b25seS1jb3B5") {
		wantText(s.t, filesIn(s.t, s.options.RescueDir), "b25seS1jb3B5")
		wantText(s.t, got, s.rescueFiles()[0])
	}
	if s.get("ConfigMap", "bystander") == nil || s.get("ConfigMap", "app") == nil {
		s.t.Error("a ConfigMap is gone")
	}
	upgraded := s.isUpgraded()
	if !upgraded["Role/dropped"] {
		wantText(s.t, s.get("Secret", "set"), "Role.rbac.authorization.k8s.io")
	}
	for _, object := range got.Clusters[0].Objects {
		if is, known := upgraded[object.Kind+"/"+object.Name]; known && object.State != report.ObjectError && is != (object.State == report.ObjectInSync) {
			s.t.Errorf("the report is untrue of %s: %s", object.ObjectID, asJSON(got))
		}
	}
	if got.Summary.Errors+got.Summary.Drifted == 0 && strings.Contains(fmt.Sprint(upgraded), "false") {
		s.t.Errorf("the report claims success, but the cluster is at %v: %s", upgraded, asJSON(got))
	}
}

// wantConvergence checks that one healthy run finishes the upgrade and tidies up.
func (s *subject) wantConvergence() {
	s.t.Helper()
	s.wantDrift(s.tryRepair())
	if upgraded := s.isUpgraded(); strings.Contains(fmt.Sprint(upgraded), "false") || len(s.rescueFiles()) > 0 {
		s.t.Errorf("the next run left the cluster at %v, and the files %v", upgraded, s.rescueFiles())
	}
	wantText(s.t, s.get("Secret", "set"), `"ConfigMap,Secret,ServiceAccount"`)
}

func TestOneFaultAtEachRequestLosesNothing(t *testing.T) {
	t.Parallel()
	healthy := newUpgrade(t)
	proxy := healthy.proxied()
	healthy.wantConvergence()
	random, faults := rand.New(rand.NewPCG(1, 0)), testenv.Faults()
	for index := range proxy.Requests() {
		picked := random.IntN(len(faults))
		for i, fault := range faults {
			if i != picked && !*everyFault {
				continue
			}
			t.Run(fmt.Sprintf("%s at %d", fault.Name, index), func(t *testing.T) {
				t.Parallel()
				s := newUpgrade(t)
				faulty := s.proxied()
				faulty.Intercept(fault.Hook.At(index))
				s.wantNothingLost(s.tryRepair())
				faulty.Intercept(nil)
				s.wantConvergence()
				if t.Failed() {
					t.Log(faulty.Requests()[index])
				}
			})
		}
	}
}

// afterDeletion limits a hook to the requests that follow the deletion of the Secret.
func afterDeletion(hook testenv.Hook) testenv.Hook {
	var deleted atomic.Bool
	return func(ctx context.Context, w http.ResponseWriter, r testenv.Request) bool {
		return deleted.Swap(deleted.Load() || isDeletion(r) && strings.Contains(r.Path, "secrets")) && hook(ctx, w, r)
	}
}

func TestRecreateOutlastsFailingRequests(t *testing.T) {
	t.Parallel()
	for name, hook := range map[string]testenv.Hook{
		"401": testenv.Refuse(http.StatusUnauthorized).Times(1),
		"403": testenv.Refuse(http.StatusForbidden).Times(2),
		"404": testenv.PlainNotFound().Times(2),
		// These are more than the client itself sits out.
		"429": testenv.Refuse(http.StatusTooManyRequests).Times(13),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newUpgrade(t)
			s.proxied().Intercept(afterDeletion(hook.When(testenv.Request.Write)))
			s.wantConvergence()
		})
	}
}

// strand leaves the Secret of an upgrade deleted, and returns the rescue file.
func (s *subject) strand() string {
	s.t.Helper()
	faulty := s.proxied()
	faulty.Intercept(afterDeletion(testenv.Refuse(http.StatusForbidden).When(testenv.Request.Write)))
	failed := s.tryRepair()
	faulty.Intercept(nil)
	s.wantNothingLost(failed)
	wantText(s.t, failed, "it was deleted but not created again", "the object is saved in")
	wantNoText(s.t, failed, "b25seS1jb3B5", "only-copy")
	return s.rescueFiles()[0]
}

func TestNextRunFinishesFromTheRescueFile(t *testing.T) {
	t.Parallel()
	s := newUpgrade(t)
	file := s.strand()
	if info, err := os.Stat(file); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
	wantText(t, s.diff(), "RescueFile", file)

	// What is wanted by now counts, and needs no --recreate.
	s.manifest, s.options.Recreate = strings.Replace(s.manifest, "user: new", "user: newer", 1), false
	s.wantDrift(s.tryRepair())
	wantText(t, s.get("Secret", "app"), `"data":{"generated":"b25seS1jb3B5","user":"bmV3ZXI="}`)
	if len(s.rescueFiles()) > 0 {
		t.Error("the file is still there")
	}
}

func TestRescueFileStaysWhileItHoldsTheOnlyCopy(t *testing.T) {
	t.Parallel()
	s := newUpgrade(t)
	file := s.strand()
	s.create("pipeline", fmt.Sprintf(frozenSecret, true, "new"))
	wantText(t, s.tryRepair(), "was created again without its former .data.generated, which only "+file)

	s.cluster.Delete(t, s.ref("Secret", "app"))
	needTools(t, "kubectl")
	if output, err := exec.Command("kubectl", "--kubeconfig", s.cluster.KubeconfigFile(), "--cache-dir", t.TempDir(), "create", "-f", file).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.wantConvergence()
}

func TestRecreateWithoutARescueFileNeedsConsent(t *testing.T) {
	t.Parallel()
	s := newUpgrade(t)
	var warnings []string
	s.options.RescueDir, s.options.Warn = filepath.Join(os.DevNull, "rescue"), func(message string) { warnings = append(warnings, message) }
	wantText(t, s.tryRepair(), `"reason":"irreversible"`, "no rescue file can be written")
	s.options.Allow = []string{"irreversible"}
	s.wantConvergence()
	if len(warnings) != 1 || !strings.Contains(warnings[0], "without a rescue file") {
		t.Errorf("got the warnings %q", warnings)
	}
}

// Without the proxy, another address and another authority lead to the same objects, as with a restored copy.
func TestCopyOfTheClusterNeitherUsesNorRemovesARescueFile(t *testing.T) {
	t.Parallel()
	s := newUpgrade(t)
	file := s.strand()
	wantText(t, s.as(s.cluster.Config()).tryRepair(), file, "may be a restored copy")
	wantText(t, s.get("Secret", "app"), `"data":{"user":"bmV3"}`)

	// The original still lacks the Secret.
	s.cluster.Delete(t, s.ref("Secret", "app"))
	s.wantConvergence()
}

// A cluster that has moved cannot be told from a copy that has kept its authority.
func TestAnotherAddressRemovesARescueFileOnlyByFinishingFromIt(t *testing.T) {
	t.Parallel()
	s := newUpgrade(t)
	file := s.strand()
	moved := rest.CopyConfig(s.config)
	moved.Host, moved.ServerName = strings.Replace(moved.Host, "127.0.0.1", "localhost", 1), "127.0.0.1"
	s.create("pipeline", "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {user: new, generated: only-copy}}")
	wantText(t, s.as(moved).tryRepair(), file, "remove it once")

	s.cluster.Delete(t, s.ref("Secret", "app"))
	s.as(moved).wantConvergence()
}
