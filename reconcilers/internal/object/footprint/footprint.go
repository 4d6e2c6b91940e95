// Package footprint remembers which fields a manifest had, so that one which it
// drops is known for a left-over even after another manager has come to own it.
//
// A footprint is an annotation: "v1:" and then, in base64, the first six bytes
// of the SHA-256 of each field's path. It holds no value.
package footprint

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/kinds"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

const (
	version = "v1:"
	// maxPaths keeps the annotation at 4 KiB. The paths nearest to the root come
	// first, and the others are still known for as long as we own them.
	maxPaths = 512
	// MaxSize bounds the annotation, with its name.
	MaxSize = len(kinds.Footprint+version) + maxPaths*8
)

type digest [6]byte

// Of returns the footprint that a field manager leaves by writing a normalised body.
func Of(manager string, kind plan.Kind, want plan.Body) string {
	digests := trace(manager, kind, want, maxPaths)
	slices.SortFunc(digests, func(a, b digest) int { return bytes.Compare(a[:], b[:]) })
	packed := make([]byte, 0, len(digests)*len(digest{}))
	for _, d := range slices.Compact(digests) {
		packed = append(packed, d[:]...)
	}
	return version + base64.RawURLEncoding.EncodeToString(packed)
}

// A Past answers which fields earlier manifests of one object had. It does its
// work when first asked, and is not safe for concurrent use.
type Past struct {
	Manager string
	Kind    plan.Kind
	Live    *plan.Live
	// Applied returns the normalised body of kubectl's last apply; nil if there is none to trust.
	Applied func() plan.Body

	digests map[digest]bool
}

// Had reports whether an earlier manifest had a value at path.
func (p *Past) Had(path fieldpath.Path) bool {
	if p.digests == nil {
		p.digests = p.read()
	}
	if len(p.digests) == 0 {
		return false
	}
	steps := make([]string, len(path))
	for i, step := range path {
		spelt, identifies := spell(step, isBuiltin(p.Kind))
		// A position says nothing of which item is there now, where others may add items.
		if !identifies && (i == len(path)-1 || len(step.Keys) > 0) {
			return false
		}
		steps[i] = spelt
	}
	name := p.Manager + strings.Join(steps, "")
	return p.digests[digestOf(name)] && p.hadAValueOf(name, path)
}

// hadAValueOf tells apart two requirements of a selector that differ only in their values.
func (p *Past) hadAValueOf(name string, path fieldpath.Path) bool {
	requirement := plan.MapAt(path[len(path)-1].Item)
	values, _ := requirement["values"].([]any)
	return !isBuiltin(p.Kind) || len(values) == 0 || slices.ContainsFunc(values, func(value any) bool {
		list, _ := spell(fieldpath.Field("values"), true)
		item, _ := spell(fieldpath.Item(0, value, nil), true)
		return p.digests[digestOf(name+list+item)]
	})
}

// read passes over a footprint of a later version, which then protects nothing and removes nothing.
func (p *Past) read() map[digest]bool {
	digests := map[digest]bool{}
	if encoded, ok := strings.CutPrefix(p.Live.Text("metadata", "annotations", kinds.Footprint), version); ok {
		packed, _ := base64.RawURLEncoding.DecodeString(encoded)
		for ; len(packed) >= len(digest{}); packed = packed[len(digest{}):] {
			digests[digest(packed)] = true
		}
	}
	for _, d := range trace(p.Manager, p.Kind, p.Applied(), math.MaxInt) {
		digests[d] = true
	}
	return digests
}

func digestOf(name string) digest {
	sum := sha256.Sum256([]byte(name))
	return digest(sum[:])
}

func isBuiltin(kind plan.Kind) bool { return kinds.Schema(kind.APIVersion, kind.Name) != nil }

// spell names a step. A custom resource's schema is not at hand when the object
// is created, so its items go by their names, or else by their positions.
func spell(step fieldpath.Step, builtin bool) (spelt string, identifies bool) {
	if !step.IsItem {
		return "\x00" + step.Field, true
	}
	fields, isMap := step.Item.(plan.Body)
	var identity []any
	switch {
	case builtin && len(step.Keys) > 0:
		for _, key := range step.Keys {
			identity = append(identity, fields[key])
		}
	case builtin && !isMap:
		identity = append(identity, step.Item)
	case fields["name"] != nil:
		identity = append(identity, fields["name"])
	case builtin && fields["key"] != nil:
		identity = append(identity, fields["key"], fields["operator"])
	case fields["key"] != nil:
		identity = append(identity, fields["key"])
	default:
		return "\x01" + strconv.Itoa(step.Index), false
	}
	return "\x02" + fmt.Sprint(identity), true
}
