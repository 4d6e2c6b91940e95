package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"html"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// maxLayers is how many encodings, one within the other, a copy is found under.
const maxLayers = 3

// readings yields a text, and all that it says once its encodings are undone.
// Decoding the text costs the same for any number of secrets, which encoding
// each secret in each combination of ways would not.
func readings(text string) iter.Seq[string] {
	return func(yield func(string) bool) { read(text, maxLayers, yield) }
}

func read(text string, layers int, yield func(string) bool) (more bool) {
	if len(text) < minCopy {
		return true
	}
	if !yield(text) {
		return false
	}
	if layers == 0 {
		return true
	}
	for _, unescape := range []func(string) string{undoBackslashes, undoPercents, undoForm, html.UnescapeString} {
		if plain := unescape(text); plain != text && !read(plain, layers-1, yield) {
			return false
		}
	}
	// Any long word decodes to some bytes. Only the text among them can have further layers.
	data := decodeRuns(text)
	return read(string(data), 0, yield) && read(legible(data), layers-1, yield)
}

// An alphabet is a set of bytes.
type alphabet [256]bool

func alphabetOf(letters string) *alphabet {
	var a alphabet
	for _, letter := range []byte(letters) {
		a[letter] = true
	}
	return &a
}

var (
	hexDigits    = alphabetOf("0123456789abcdefABCDEF")
	base64Digits = alphabetOf("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/-_")
	// layout is what indenting, wrapping and quoting add to a text or change in it. A form spells a space as +.
	layout = alphabetOf(" \t\r\n\"'\\+")
)

// squeeze drops a text's layout.
func squeeze(text string) string {
	kept := make([]byte, 0, len(text))
	for _, letter := range []byte(text) {
		if !layout[letter] {
			kept = append(kept, letter)
		}
	}
	return string(kept)
}

// undoEscapes decodes each escape that begins with sign, and keeps those that
// are malformed. The standard library gives up on a whole text at the first of them.
func undoEscapes(text, sign string, decode func(escape string) (decoded, rest string, ok bool)) string {
	if !strings.Contains(text, sign) {
		return text
	}
	var undone strings.Builder
	for {
		i := strings.Index(text, sign)
		if i < 0 {
			return undone.String() + text
		}
		undone.WriteString(text[:i])
		decoded, rest, ok := decode(text[i:])
		if !ok {
			decoded, rest = sign, text[i+len(sign):]
		}
		undone.WriteString(decoded)
		text = rest
	}
}

func undoPercents(text string) string {
	return undoEscapes(text, "%", func(escape string) (string, string, bool) {
		end := min(len(escape), len("%00"))
		decoded, err := hex.DecodeString(escape[1:end])
		return string(decoded), escape[end:], err == nil && len(decoded) == 1
	})
}

// undoForm also takes a + for a space, where there is a percent sign to suggest a form.
func undoForm(text string) string {
	if !strings.Contains(text, "%") || !strings.Contains(text, "+") {
		return text
	}
	return undoPercents(strings.ReplaceAll(text, "+", " "))
}

// undoBackslashes reads the escapes of JSON, YAML, Go and shells.
func undoBackslashes(text string) string {
	return undoEscapes(text, `\`, func(escape string) (string, string, bool) {
		if r, ok := surrogatePair(escape); ok {
			return string(r), escape[len(`\u0000\u0000`):], true
		}
		switch r, isRune, rest, err := strconv.UnquoteChar(escape, 0); {
		case err == nil && isRune:
			return string(r), rest, true
		case err == nil:
			return string([]byte{byte(r)}), rest, true
		}
		// Any other character, such as a quote or a slash, stands for itself.
		_, size := utf8.DecodeRuneInString(escape[1:])
		return escape[1 : 1+size], escape[1+size:], size > 0
	})
}

// surrogatePair reads JSON's spelling of a character beyond 16 bits.
func surrogatePair(escape string) (r rune, ok bool) {
	if len(escape) < len(`\u0000\u0000`) || escape[:2] != `\u` || escape[6:8] != `\u` {
		return 0, false
	}
	both, err := strconv.ParseUint(escape[2:6]+escape[8:12], 16, 32)
	r = utf16.DecodeRune(rune(both>>16), rune(both&0xffff))
	return r, err == nil && r != unicode.ReplacementChar
}

// decodeRuns decodes each run of hexadecimal digits, and of base64 in either
// alphabet. Letters before a run shift it, so each alignment is tried. A last
// digit on its own is an error, but all before it is decoded.
func decodeRuns(text string) (data []byte) {
	for run := range runs(text, base64Digits, base64.RawStdEncoding.EncodedLen(minTelling)) {
		for hexRun := range runs(string(run), hexDigits, hex.EncodedLen(minTelling)) {
			data, _ = hex.AppendDecode(data, hexRun)
			data, _ = hex.AppendDecode(data, hexRun[1:])
		}
		for i, digit := range run {
			switch digit {
			case '-':
				run[i] = '+'
			case '_':
				run[i] = '/'
			}
		}
		for skip := range 4 {
			data, _ = base64.RawStdEncoding.AppendDecode(data, run[skip:])
		}
	}
	return data
}

// runs yields the stretches of digits that are long enough, each in the same
// buffer. They may be wrapped into indented lines.
func runs(text string, digits *alphabet, length int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var run []byte
		for line := range strings.Lines(text) {
			for _, letter := range []byte(strings.TrimSpace(line)) {
				if digits[letter] {
					run = append(run, letter)
					continue
				}
				if len(run) >= length && !yield(run) {
					return
				}
				run = run[:0]
			}
		}
		if len(run) >= length {
			yield(run)
		}
	}
}

// legible returns the stretches of data that are text, and long enough for a secret.
func legible(data []byte) string {
	var text []byte
	for stretch := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == utf8.RuneError || r < ' ' && !layout[r] }) {
		if len(stretch) >= minTelling {
			text = append(append(text, stretch...), '\n')
		}
	}
	return string(text)
}
