package mask

import (
	"regexp"
	"strings"
	"sync"
)

// An evidentForm is a way to write a credential that needs no name beside it.
type evidentForm struct {
	// hint is a part of each match. It spares most texts the pattern.
	hint string
	// pattern has the credential as its group.
	pattern func() *regexp.Regexp
}

func evident(hint, pattern string) evidentForm {
	return evidentForm{hint, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var evidentForms = []evidentForm{
	// These are the values of an Authorization header. What follows the scheme in a sentence is a plain word.
	evident("Bearer ", `\bBearer ([\w.~+/=-]+[A-Z0-9_=][\w.~+/=-]*)`),
	evident("Basic ", `\bBasic ([[:alnum:]+/]+[a-z0-9][A-Z][[:alnum:]+/]{2,}=*)`),
	evident("uthorization", `(?:^|[\s"'{-])[Aa]uthorization["']?[:=] *["']?[[:alpha:]]+ ([\w.~+/=-]{4,})`),
	// Go's driver for MySQL takes an address without a scheme.
	evident("@tcp(", `[\w.-]+:([^\s$]\S*)@tcp\(`),
	// Whoever knows the address of a chat's webhook can post to it.
	evident("hooks.slack.com/", `hooks\.slack\.com/\w+/([\w/-]+)`),
	evident("/api/webhooks/", `discord(?:app)?\.com/api/webhooks/([\w/-]+)`),
	evident("webhook.office.com/", `webhook\.office\.com/\w+/([\w/@-]+)`),
	evident("api.telegram.org/", `api\.telegram\.org/bot([\w:-]+)`),
}

// evidentCredentials returns the start and the end of each credential that a text gives away by its form.
func evidentCredentials(text string) (spans [][2]int) {
	for _, form := range evidentForms {
		if !strings.Contains(text, form.hint) {
			continue
		}
		for _, match := range form.pattern().FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, [2]int{match[2], match[3]})
		}
	}
	return spans
}
