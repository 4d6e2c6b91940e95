package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func packedRecord(t *testing.T, manifest string) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := fmt.Fprintf(writer, `{"name": "app", "namespace": "default", "manifest": %q}`, manifest)
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func storedRecord(payload []byte) *plan.Live {
	return plan.NewLive(plan.Body{"kind": "ConfigMap", "data": plan.Body{"release": base64.StdEncoding.EncodeToString(payload)}})
}

func TestRecordsAreHeldToTheirTotals(t *testing.T) {
	stored := storedRecord(packedRecord(t, strings.Repeat("- {a: bb}\n", 100)))
	first, second := plan.ConfigMap.On(plan.User, "default", "first"), plan.ConfigMap.On(plan.User, "default", "second")
	for want, all := range map[string]*budget{
		"limit of 128 MiB": {kept: maxAllKept - 1500}, "limit of 1024 MiB": {unpacked: maxAllUnpacked - 1500}, "limit of 2000000": {lines: maxAllLines - 300},
	} {
		// A record that is read again costs nothing more, even after a refusal.
		for _, ref := range []plan.Ref{first, first, second, first} {
			if _, err := all.read(ref, stored); (ref == second) != (err != nil) || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, and only the second should pass the %s", ref, err, want)
			}
		}
	}
	for _, all := range []*budget{{kept: maxAllKept + 1}, {unpacked: maxAllUnpacked}} {
		if _, err := all.read(first, storedRecord([]byte("no JSON"))); !errors.Is(err, errOverBudget) {
			t.Errorf("past a limit, a record is still decoded: %v", err)
		}
	}
}

func TestARecordWithAFalseSizeOrChecksumIsRefused(t *testing.T) {
	packed := packedRecord(t, strings.Repeat("#", 1000))
	withSize := func(size uint32) []byte {
		return binary.LittleEndian.AppendUint32(slices.Clone(packed[:len(packed)-4]), size)
	}
	damaged := slices.Clone(packed)
	damaged[len(damaged)-5]++
	for name, payload := range map[string][]byte{
		"none": withSize(0), "smaller": withSize(10), "larger": withSize(2000), "impossible": withSize(1 << 31), "checksum": damaged, "cut": packed[:3],
	} {
		if _, err := new(budget).read(plan.Ref{}, storedRecord(payload)); !errors.Is(err, errNoGzip) {
			t.Errorf("%s: got %v, want %v", name, err, errNoGzip)
		}
	}
}
