package journal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// A seal holds the secret values of an update. Its key is derived from the key file,
// the object's UID and the secret values that the update wrote. The journal has none
// of the three, so only somebody who has the key file and can read the object opens it.
type seal struct {
	// KeyID tells another key file from changed values.
	KeyID []byte `json:"keyID"`
	// Values is the AES-GCM of a JSON object that maps the numbers of hidden values to those values.
	Values []byte `json:"values"`
	// Restored is derived as the key is, but from the old values. It shows that an object has them again.
	Restored []byte `json:"restored"`
}

// What is derived from the key file. These texts are part of the format.
const (
	forKeyID    = "kubectl-usercluster journal: key ID"
	forValues   = "kubectl-usercluster journal: values"
	forRestored = "kubectl-usercluster journal: restored"
)

const (
	keyIDSize = 8
	// padding keeps the length of a seal from telling that of a password.
	padding = 256
)

func derive(key []byte, purpose string, uid types.UID, values []any) []byte {
	// Decoded JSON always encodes, and HKDF fails only for a length that it cannot give.
	material, _ := json.Marshal(append([]any{uid}, values...))
	derived, _ := hkdf.Key(sha256.New, slices.Concat(key, material), nil, purpose, keySize)
	return derived
}

func idOfKey(key []byte) []byte { return derive(key, forKeyID, "", nil)[:keyIDSize] }

func cipherOf(key []byte, uid types.UID, values []any) cipher.AEAD {
	// Neither fails for an AES key of this size.
	block, _ := aes.NewCipher(derive(key, forValues, uid, values))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// keyFields returns the hidden values that a key is derived from. kubectl's copy of
// the object changes with any other field, and a map may gain entries, so they are left out.
func (f *form) keyFields() []hidden {
	return slices.DeleteFunc(slices.Clone(f.Hidden), func(h hidden) bool { return h.IsMap || slices.Equal(h.Path, lastAppliedPath) })
}

// sealOf seals all that the forms hide.
func sealOf(key []byte, uid types.UID, before, sent, after *form) *seal {
	values := map[int]any{}
	for _, h := range slices.Concat(before.Hidden, sent.Hidden, after.Hidden) {
		values[h.Number] = h.plain
	}
	material := func(f *form) (plain []any) {
		for _, h := range f.keyFields() {
			plain = append(plain, h.plain)
		}
		return plain
	}
	// Decoded JSON always encodes.
	text, _ := json.Marshal(values)
	text = append(text, bytes.Repeat([]byte(" "), padding-len(text)%padding)...)
	return &seal{
		KeyID:    idOfKey(key),
		Values:   cipherOf(key, uid, material(after)).Seal(nil, nil, text, nil),
		Restored: derive(key, forRestored, uid, material(before)),
	}
}

// sealed is a seal as it was read, with the forms that it belongs to.
type sealed struct {
	*seal
	store         *Store
	before, after *form
}

// Why the secret values of a write are not to be had.
var (
	ErrNotSealed     = errors.New("the journal does not hold its secret value")
	ErrSecretChanged = errors.New("a secret value that the repair wrote has changed since, or was changed on admission, and the old ones open only with it")
)

// Unseal returns the values of the write's stand-ins, given the object as the write left it.
// Given an object that has the old values again, it returns those.
func (w *Write) Unseal(uid types.UID, object plan.Body) (map[string]any, error) {
	s := w.sealed
	if s.seal == nil {
		return nil, ErrNotSealed
	}
	key, err := s.store.key(false)
	if err != nil {
		return nil, err
	} else if !bytes.Equal(idOfKey(key), s.KeyID) {
		return nil, errors.New("its secret value was sealed with another key than " + s.store.keyPath())
	}
	values := map[string]any{}
	if text, err := cipherOf(key, uid, s.after.valuesIn(object)).Open(nil, nil, s.Values, nil); err == nil {
		var byNumber map[string]any
		err := kjson.Unmarshal(text, &byNumber)
		for number, value := range byNumber {
			values[standInPrefix()+number] = value
		}
		return values, err
	}
	old := s.before.valuesIn(object)
	if !hmac.Equal(derive(key, forRestored, uid, old), s.Restored) {
		return nil, ErrSecretChanged
	}
	for i, h := range s.before.keyFields() {
		values[standInPrefix()+strconv.Itoa(h.Number)] = old[i]
	}
	return values, nil
}

// valuesIn returns what an object has in the places of the form's key fields.
func (f *form) valuesIn(object plan.Body) (values []any) {
	for _, h := range f.keyFields() {
		recorded, value := any(f.Object), any(object)
		for _, step := range h.Path {
			if name, isField := step.(string); isField {
				recorded, value = plan.MapAt(recorded)[name], plan.MapAt(value)[name]
			} else {
				index, _ := step.(int64)
				recorded = itemAt(recorded, int(index))
				value = counterpart(value, int(index), plan.MapAt(recorded)["name"])
			}
		}
		values = append(values, value)
	}
	return values
}

// counterpart finds an item by its position or, if the list has changed, by its name.
func counterpart(list any, index int, name any) any {
	text, isNamed := name.(string)
	isNamesake := func(item any) bool { return plan.MapAt(item)["name"] == text }
	if item := itemAt(list, index); !isNamed || IsStandIn(name) || isNamesake(item) {
		return item
	}
	items, _ := list.([]any)
	return itemAt(list, slices.IndexFunc(items, isNamesake))
}

func itemAt(list any, index int) any {
	if items, _ := list.([]any); index >= 0 && index < len(items) {
		return items[index]
	}
	return nil
}
