package mask

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// minToken is the length from which a URL's user, if it has no password, is taken for an access token.
const minToken = 20

// portAndPath finds a URL that has no password although it has a colon before
// an @: an image with a digest, or a port after what is plainly a host.
var portAndPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[^@]*@sha256:|(?:localhost|[\w-]+(?:\.[\w-]+)+):\d{2,5}/)`)
})

var passwordParameter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[?&;](?:\w*password|passwd|pwd|\w*secret|\w*token|api_?key)=([^&;'"]+)`)
})

// passwords yields the start and the end of each password in the URLs of a text, in order.
func passwords(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		quoted := false
		for at := 0; ; {
			before, rest, found := strings.Cut(text[at:], "://")
			if !found {
				return
			}
			at, quoted = len(text)-len(rest), quoted || strings.Contains(before, `"`)
			url, _, _ := strings.Cut(rest, "://")
			// A quote ends a URL only in a text that has opened one.
			if end := strings.IndexFunc(url, func(r rune) bool { return unicode.IsSpace(r) || quoted && r == '"' }); end >= 0 {
				url = url[:end]
			}
			for _, span := range passwordsOf(url) {
				if !yield(at+span[0], at+span[1]) {
					return
				}
			}
		}
	}
}

// passwordsOf takes a URL without its scheme. People paste passwords in
// unescaped, and users are often mail addresses, so both may hold an @ and the
// password a slash: it runs from the first colon to the last @.
func passwordsOf(url string) (spans [][2]int) {
	host := 0
	colon, last := strings.Index(url, ":"), strings.LastIndex(url, "@")
	switch first := strings.Index(url, "@"); {
	case colon >= 0 && colon+1 < last && !strings.ContainsAny(url[:colon], "/[") && !portAndPath().MatchString(url):
		spans, host = append(spans, [2]int{colon + 1, last}), last
	case first >= minToken && !strings.ContainsAny(url[:first], "/:"):
		spans, host = append(spans, [2]int{0, first}), first
	}
	if strings.Contains(url[host:], "=") {
		for _, match := range passwordParameter().FindAllStringSubmatchIndex(url[host:], -1) {
			spans = append(spans, [2]int{host + match[2], host + match[3]})
		}
	}
	return spans
}

func hidePasswords(text, mark string) string {
	var hidden strings.Builder
	done := 0
	for start, end := range passwords(text) {
		hidden.WriteString(text[done:start] + mark)
		done = end
	}
	return hidden.String() + text[done:]
}

// encodedSeparators are parts of "://" in JSON, in a query, and at each alignment of base64.
var encodedSeparators = []string{`:\/\/`, "%2F%2F", "%2f%2f", "Oi8v", "ovL", "6Ly"}

// hasEncodedPassword reports whether a URL's password is left after hidePasswords, as in a URL within base64.
func hasEncodedPassword(text string) bool {
	if !slices.ContainsFunc(encodedSeparators, func(separator string) bool { return strings.Contains(text, separator) }) {
		return false
	}
	for reading := range readings(hidePasswords(text, "")) {
		for range passwords(reading) {
			return true
		}
	}
	return false
}
