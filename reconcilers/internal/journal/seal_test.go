package journal

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/engine/mask"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const someUID = "0724cb6f-8dd8-4811-a053-c17a644d72c6"

func withPassword(password string) plan.Body {
	return plan.Body{"metadata": plan.Body{"name": "app", "uid": someUID}, "data": plan.Body{"password": password, "unchanged": "left-alone"}}
}

func TestSealOpensOnlyWithTheKeyTheUIDAndTheNewValues(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	text, w := recordWrite(t, store, withPassword("old-Hunter2"), withPassword("new-Hunter2"))
	for _, value := range []string{"old-Hunter2", "new-Hunter2", someUID, "left-alone", "unchanged"} {
		digest := sha256.Sum256([]byte(value))
		if strings.Contains(text, value) || strings.Contains(text, base64.RawStdEncoding.EncodeToString(digest[:])) || value != someUID && strings.Contains(text, fmt.Sprintf("%x", digest)) {
			t.Errorf("%s, or its digest, is in %s", value, text)
		}
	}
	old := plan.MapAt(w.Before, "data")["password"].(string)
	for _, password := range []string{"new-Hunter2", "old-Hunter2"} {
		if values, err := w.Unseal(someUID, withPassword(password)); err != nil || values[old] != "old-Hunter2" {
			t.Errorf("with %s: got %v, %v", password, values, err)
		}
		if values, err := w.Unseal("another", withPassword(password)); !errors.Is(err, ErrSecretChanged) {
			t.Errorf("with another UID: got %v, %v", values, err)
		}
	}
	if values, err := w.Unseal(someUID, withPassword("a guess")); !errors.Is(err, ErrSecretChanged) {
		t.Errorf("with another value: got %v, %v", values, err)
	}
	if info, err := os.Stat(store.Dir + ".key"); err != nil || info.Size() != keySize {
		t.Errorf("got the key file %v, %v", info, err)
	}

	copied := &Store{Dir: t.TempDir()}
	must(t, os.WriteFile(copied.path(sampleID), []byte(text), 0o600))
	for _, want := range []string{"key is not available", "sealed with another key"} {
		record, err := copied.Read(sampleID, true)
		must(t, err)
		if _, err := record.Writes[0].Unseal(someUID, withPassword("new-Hunter2")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		must(t, copied.CanKeepSecrets())
	}
}

func TestCanKeepSecrets(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, []byte("no key"), 0o600))
	for want, store := range map[string]*Store{
		"no home directory":    {},
		"cannot be written":    {Dir: filepath.Join(file, "journal")},
		"key is not available": {Dir: t.TempDir(), KeyFile: filepath.Join(file, "key")},
		"is damaged":           {Dir: t.TempDir(), KeyFile: file},
	} {
		if err := store.CanKeepSecrets(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecretIsNotOverwrittenIfTheJournalFailsAfterAll(t *testing.T) {
	store := &Store{Dir: filepath.Join(t.TempDir(), "journal")}
	must(t, store.CanKeepSecrets())
	must(t, errors.Join(os.Remove(store.Dir), os.WriteFile(store.Dir, nil, 0o600)))
	w := &Write{Ref: plan.Ref{Kind: plan.ConfigMap}, Before: withPassword("old"), Sent: withPassword("new")}
	if _, err := store.Begin(Header{}).Announce(w, mask.New(&plan.Object{Ref: w.Ref})); !errors.Is(err, ErrSecretLost) || store.CanKeepSecrets() == nil {
		t.Errorf("got %v", err)
	}
}

func TestNewestRecordIsFirstAfterTheClockHasSteppedBack(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	earlier := idAt(time.Now().Add(time.Hour))
	must(t, os.WriteFile(store.path(earlier), nil, 0o600))
	recordWrite(t, store, withPassword("a"), nil)
	if ids, err := store.IDs(); err != nil || slices.Index(ids, earlier) != 1 {
		t.Errorf("got %v, %v, want %s second", ids, err, earlier)
	}
}

func TestRecordThatBreaksOffIsTornAndKeepsItsLines(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	recorder := store.Begin(Header{})
	_, err := recorder.Announce(&Write{Ref: plan.Ref{Kind: plan.ConfigMap}, Sent: withPassword("a")}, nil)
	must(t, errors.Join(err, recorder.breakOff(), recorder.Close()))
	if record, err := store.Read(recorder.ID(), false); err != nil || !record.Torn || len(record.Writes) != 1 {
		t.Errorf("got %+v, %v", record, err)
	}
	must(t, os.Truncate(store.path(recorder.ID()), 0))
	if record, err := store.Read(recorder.ID(), false); err != nil || !record.Torn {
		t.Errorf("got %+v, %v for an empty file", record, err)
	}
}

func TestRecordCutAtTheEndOfALineIsToldFromAKilledRun(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	recorder := store.Begin(Header{Origin: "reconcile"})
	for range 12 {
		_, err := recorder.Announce(&Write{Ref: plan.Ref{Kind: plan.ConfigMap}, Sent: withPassword("a")}, nil)
		must(t, err)
	}
	wantProblem := func(want bool) {
		t.Helper()
		if record, err := store.Read(recorder.ID(), false); err != nil || (record.Problem() != "") != want || record.Origin != "reconcile" {
			t.Errorf("got %+v, %v, want a problem: %t", record, err, want)
		}
	}
	wantProblem(false)
	size := recorder.size
	_, err := recorder.Announce(&Write{Ref: plan.Ref{Kind: plan.ConfigMap}, Sent: withPassword("b")}, nil)
	must(t, errors.Join(err, recorder.Close()))
	wantProblem(false)
	must(t, os.Truncate(store.path(recorder.ID()), size))
	wantProblem(true)
}
