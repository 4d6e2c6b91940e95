package text

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// digestBytes is as much of a SHA-256 as a forgery cannot match.
const digestBytes = 16

// Digest identifies a decoded JSON value.
func Digest(value any) string {
	hash := sha256.New()
	out := bufio.NewWriter(hash)
	writeCanonical(out, value)
	out.Flush()
	return hex.EncodeToString(hash.Sum(nil)[:digestBytes])
}

// writeCanonical gives lengths where JSON would escape, which is several times
// as fast. Writing to a hash never fails.
//
//nolint:errcheck // See above.
func writeCanonical(out *bufio.Writer, value any) {
	switch value := value.(type) {
	case Map:
		// A constant capacity keeps most key lists off the heap.
		keys := make([]string, 0, 16)
		for key := range value {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		out.WriteByte('{')
		for _, key := range keys {
			writeString(out, key)
			writeCanonical(out, value[key])
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for _, item := range value {
			writeCanonical(out, item)
		}
		out.WriteByte(']')
	case string:
		writeString(out, value)
	default:
		fmt.Fprintf(out, "(%v)", value)
	}
}

func writeString(out *bufio.Writer, value string) {
	_, _ = out.Write(append(strconv.AppendInt(out.AvailableBuffer(), int64(len(value)), 10), ':'))
	_, _ = out.WriteString(value)
}

// A Template is a text of KKP's that we recognise but do not carry: a fixed
// part with parameters in it, then blocks of the user's in any order.
type Template struct {
	// Lines counts the fixed part, without blank lines and comments.
	Lines int
	// Digest is that of those lines, each parameter cut off after its key.
	Digest string
	// Parameters maps the start of a line to the value that follows it.
	Parameters map[string]string
	Blocks     []string
}

// Over returns the live text with the parameters and blocks put right. It is
// not ok if the fixed part differs, which we have no means to restore.
func (t Template) Over(live string) (wanted string, ok bool) {
	head, tail, digest := t.Split(live)
	if digest != t.Digest {
		return "", false
	}
	blocks := make([][]string, len(t.Blocks))
	for i, block := range t.Blocks {
		blocks[i] = significantLines(block)
	}
	if !isArrangement(significantLines(tail), blocks) {
		head, tail = strings.TrimSuffix(head, "\n")+"\n", strings.Join(t.Blocks, "")
	}
	return head + tail, true
}

// Split returns the fixed part of a text with our parameters in it, the rest,
// and the digest of the fixed part.
func (t Template) Split(live string) (head, tail, digest string) {
	var filled strings.Builder
	var fixed []any
	tail = live
	for line := range strings.Lines(live) {
		if len(fixed) == t.Lines {
			break
		}
		tail = tail[len(line):]
		if content, ok := significant(line); ok {
			for key, value := range t.Parameters {
				if old, found := strings.CutPrefix(strings.TrimSpace(content), key); found {
					content = strings.TrimSuffix(content, old)
					if strings.TrimSpace(old) != value {
						line = content + " " + value + "\n"
					}
					break
				}
			}
			fixed = append(fixed, content)
		}
		filled.WriteString(line)
	}
	return filled.String(), tail, Digest(fixed)
}

func significant(line string) (content string, ok bool) {
	bare := strings.TrimSpace(line)
	return strings.TrimRight(line, " \t\r\n"), bare != "" && !strings.HasPrefix(bare, "#")
}

func significantLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if content, ok := significant(line); ok {
			lines = append(lines, content)
		}
	}
	return lines
}

// maxAttempts bounds the search for an arrangement, which is exponential if
// blocks start with one another. Blocks in our own order need one attempt each.
const maxAttempts = 1000

// isArrangement reports whether lines are the blocks in some order.
func isArrangement(lines []string, blocks [][]string) bool {
	attempts, used := maxAttempts+len(blocks), make([]bool, len(blocks))
	var arrange func(lines []string, left int) bool
	arrange = func(lines []string, left int) bool {
		for i, block := range blocks {
			if used[i] || len(block) > len(lines) || !slices.Equal(block, lines[:len(block)]) {
				continue
			}
			if attempts--; attempts < 0 {
				return false
			}
			if used[i] = true; arrange(lines[len(block):], left-1) {
				return true
			}
			used[i] = false
		}
		return left == 0 && len(lines) == 0
	}
	return arrange(lines, len(blocks))
}
