package engine

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

func TestFingerprintsDifferExactlyWhereValuesDo(t *testing.T) {
	of := func(text string) uint64 {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return fingerprint(value)
	}
	seen := map[uint64]string{}
	for _, text := range []string{
		`null`, `""`, `0`, `false`, `"0"`, `0.5`, `1`, `true`, `[]`, `{}`, `[[]]`, `[{}]`, `[null]`, `[null, null]`, `[1, 2]`, `[2, 1]`, `[[1], 2]`, `[1, [2]]`,
		`{"a": null}`, `{"a": false}`, `{"a": 0}`, `{"a": 1, "b": 2}`, `{"a": 2, "b": 1}`, `{"a": {"b": 1}}`, `{"b": {"a": 1}}`, `{"": 1}`, `[1]`,
	} {
		if other, collides := seen[of(text)]; collides {
			t.Errorf("%s and %s have the same fingerprint", text, other)
		}
		seen[of(text)] = text
	}
	if of(`{"a": 1, "b": [{"c": 2, "d": 3}]}`) != of(`{"b": [{"d": 3, "c": 2}], "a": 1}`) {
		t.Error("the order of fields counts")
	}
}
