package plan

// Placeholder stands for a key or token that a repair would generate.
const Placeholder = "<generated>"

// A Minter generates secrets for a repair and placeholders for anything else,
// so that a diff costs no key generation and shows the same on every run.
type Minter struct {
	// Real is set only when the result is about to be written.
	Real bool
}

// Text returns what generate does, or the placeholder.
func (m Minter) Text(generate func() (string, error)) (string, error) {
	if !m.Real {
		return Placeholder, nil
	}
	return generate()
}

// Data returns what generate does, or the placeholder under each of keys.
func (m Minter) Data(keys []string, generate func() (map[string][]byte, error)) (map[string][]byte, error) {
	if m.Real {
		return generate()
	}
	data := make(map[string][]byte, len(keys))
	for _, key := range keys {
		data[key] = []byte(Placeholder)
	}
	return data, nil
}
