package drift_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

func namedSecret(name, data string) string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {" + data + "}}\n"
}

// An otherWriter changes one Secret, and gives it a value of which there is no other copy.
type otherWriter struct {
	secret string
	write  func(ctx context.Context, s *subject, name string) error
}

// theirs is that value, and theirsEncoded how a Secret holds it.
const theirs, theirsEncoded = "their-S3cret", "dGhlaXItUzNjcmV0"

func setsKey(key string) func(context.Context, *subject, string) error {
	return func(ctx context.Context, s *subject, name string) error {
		patch := fmt.Appendf(nil, `{"stringData":{%q:%q}}`, key, theirs)
		_, err := s.cluster.Typed.CoreV1().Secrets(s.namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: controller})
		return err
	}
}

func creates(ctx context.Context, s *subject, name string) error {
	created := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"password": "wanted-S3cret", "theirs": theirs}}
	_, err := s.cluster.Typed.CoreV1().Secrets(s.namespace).Create(ctx, created, metav1.CreateOptions{FieldManager: controller})
	return err
}

func replaces(ctx context.Context, s *subject, name string) error {
	if err := s.cluster.Typed.CoreV1().Secrets(s.namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return creates(ctx, s, name)
}

// Somebody writes before each request, in turn, of a repair and its undo. The model is a namespace that gets only that write.
func TestUndoIsTrueWhoeverWritesMeanwhile(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]otherWriter{
		"rotates the password":       {"rotated", setsKey("password")},
		"adds a key":                 {"rotated", setsKey("theirs")},
		"replaces the Secret":        {"rotated", replaces},
		"fills the new Secret":       {"empty", setsKey("theirs")},
		"creates the missing Secret": {"missing", creates},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index := 0
			for repairAndUndoBeside(t, other, index) {
				index++
			}
		})
	}
}

// repairAndUndoBeside reports whether there were enough requests for the other writer to get a turn.
func repairAndUndoBeside(t *testing.T, other otherWriter, index int) bool {
	wanted := map[string]string{"rotated": "password: wanted-S3cret", "empty": "", "missing": "password: wanted-S3cret"}
	s, model := newSubject(t, namedSecret(other.secret, wanted[other.secret])), newSubject(t, "")
	for _, drifted := range []*subject{s, model} {
		drifted.create(person, namedSecret("rotated", "password: rotated-S3cret, added: added-S3cret"))
	}
	dir := s.journaled(false)
	var reached, wrote atomic.Bool
	s.proxied().Intercept(testenv.Before(func(testenv.Request) {
		reached.Store(true)
		wrote.Store(other.write(t.Context(), s, other.secret) == nil)
	}).At(index))

	repaired := s.tryRepair()
	s.wantDrift(repaired)
	named := false
	if repaired.Summary.Repaired > 0 {
		s.options.Prune = true
		undone := s.tryUndo("")
		named = slices.ContainsFunc(undone.Clusters[0].Objects, func(o report.Object) bool { return o.Name == other.secret && o.State != report.ObjectInSync })
		wantNoText(t, []any{repaired, undone, filesIn(t, dir)}, "S3cret", "UzNjcmV0", "MzY3Jld", "TM2NyZX")
	}
	if wrote.Load() {
		wantText(t, s.get("Secret", other.secret), theirsEncoded)
		// Where only the repair has made the Secret, there is none in the model.
		_ = other.write(t.Context(), model, other.secret)
	}
	difference := cmp.Diff(portrait(model.get("Secret", other.secret)), portrait(s.get("Secret", other.secret)))
	if difference != "" && !named || named && !wrote.Load() {
		t.Errorf("with a write before request %d, the undo names the Secret: %t; -model +undone:\n%s", index, named, difference)
	}
	return reached.Load() && !t.Failed()
}

func TestUndoWithoutTheKeyNamesTheSecret(t *testing.T) {
	t.Parallel()
	s := newSubject(t, namedSecret("app", "password: wanted"))
	s.create(person, namedSecret("app", "password: rotated"))
	dir := s.journaled(false)
	s.repair()
	if err := os.Remove(dir + ".key"); err != nil {
		t.Fatal(err)
	}
	s.options.Journal = reconcilers.NewJournal(dir, false)
	undone := s.tryUndo("")
	s.wantDrift(undone, ".data.password")
	wantText(t, undone, "the journal's key is not available")
}

func TestNamedPasswordIsSealedAndNeverStoredBesideAnotherChange(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment("env: [{name: DB_PASSWORD, value: wanted-S3cret}, {name: MODE, value: unchanged}]"))
	s.options.Bodies = true
	dir := s.journaled(false)
	shown := []any{s.repair()}
	for _, edit := range []string{"image: 'app:2'", "env: [{name: DB_PASSWORD, value: rotated-S3cret}, {name: MODE, value: unchanged}]"} {
		field, value, _ := strings.Cut(edit, ": ")
		s.patch(person, "Deployment", "app", "[{op: replace, path: /spec/template/spec/containers/0/"+field+", value: "+value+"}]")
		drifted, drift := s.get("Deployment", "app"), s.diff()
		id := s.repair().RepairID
		wantNoText(t, testenv.ReadFile(t, dir+"/"+id+".jsonl"), "unchanged")
		undone := s.tryUndo("")
		s.wantDrift(undone)
		s.wantAsBefore(drifted)
		// A second attempt finds nothing left to do.
		s.wantDrift(s.tryUndo(id))
		shown = append(shown, drift, drift.Clusters[0].Objects[0].Bodies, undone)
	}
	wantNoText(t, []any{shown, filesIn(t, dir)}, "S3cret")
}

func TestResizeIsUndoneEvenIfTheRestOfItsRepairFailed(t *testing.T) {
	t.Parallel()
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{name: app, image: 'app:%d', resources: {requests: {cpu: %[1]d00m}}}]}}"
	s := newSubject(t, fmt.Sprintf(pod, 2))
	if !servesResize(s.cluster) {
		skipOnOlderServer(t, "this server cannot resize a Pod")
	}
	s.create(person, fmt.Sprintf(pod, 1))
	before, proxy := s.get("Pod", "app"), s.proxied()
	s.journaled(false)
	// The writes are the whole patch, which the server refuses, the resize and the rest.
	proxy.Intercept(testenv.Refuse(http.StatusForbidden).At(2).When(testenv.Request.Write))
	wantText(t, s.tryRepair(), `"state":"Error"`)
	wantText(t, s.get("Pod", "app"), `"cpu":"200m"`, `"image":"app:1"`)
	s.undo()
	s.wantAsBefore(before)
	s.repair()
	s.undo()
	s.wantAsBefore(before)
}

func TestUndoKeepsWhatAPersonAddedToACreatedObject(t *testing.T) {
	t.Parallel()
	s := newSubject(t, deployment(""))
	s.journaled(false)
	s.repair()
	s.patch(person, "Deployment", "app", "[{op: add, path: /spec/template/spec/containers/0/args, value: [--fix]}]")
	s.options.Prune = true
	undone := s.tryUndo("")
	s.wantDrift(undone, "Unwanted Deployment app")
	wantText(t, undone, "by kubectl-edit, has been added since")
}

func TestChecksumOfASecretIsNeitherStoredNorNeededToPutAnObjectBack(t *testing.T) {
	t.Parallel()
	const digest = "f52fbd32b2b3b86ff88ef6c490628285f482af15ddcb29541f94bcf526a3f6c7"
	s := newSubject(t, configMap("app", "a: b")+"---\n{apiVersion: v1, kind: PodTemplate, metadata: {name: app}, "+
		"template: {metadata: {annotations: {checksum/secret: "+digest+"}}, spec: {containers: [{name: app, image: app}]}}}\n")
	s.applySet, s.options.Prune = "set", true
	dir := s.journaled(false)
	s.repair()
	s.manifest = configMap("app", "a: b")
	wantNoText(t, s.repair(), digest, "undo cannot")
	wantText(t, s.tryUndo(""), "NotRestored", "checksum/secret")
	wantText(t, s.get("PodTemplate", "app"), `"image":"app"`)
	wantNoText(t, s.get("PodTemplate", "app"), "***")
	wantNoText(t, filesIn(t, dir), digest)
}
