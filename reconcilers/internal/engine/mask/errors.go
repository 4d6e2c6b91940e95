package mask

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

// harmless finds the parts of a validation message that hold no value.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("field is immutable( when `immutable` is set)?|unknown field \"[\\w.\\[\\]-]+\"|illegal base64 data" +
		"|cannot unmarshal \\w+ into Go struct field [\\w.]+ of type [\\w.\\[\\]]+|a valid config key must consist of [^(]+")
})

// Error returns the text of an error about the object. A server that rejects an
// object quotes it in ways that no search can be sure to find, so where the
// object has secrets, only the fields and the kinds of fault are kept.
func (m *Mask) Error(err error) string {
	if m == nil {
		return err.Error()
	}
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !isStatus:
	case (m.isSecret || len(m.secrets) > 0) && quotesObject(status):
		return m.Text(strings.Replace(err.Error(), status.Error(), withoutValues(status.ErrStatus), 1))
	case quotesPatched(status.ErrStatus):
		message := status.Error()
		if end := strings.LastIndex(message, endOfObject); end >= 0 {
			return m.Text(strings.Replace(err.Error(), message, rejected+": "+message[end+len(endOfObject):], 1))
		}
	}
	return m.Text(err.Error())
}

const (
	rejected    = "the server rejects the object"
	howToShow   = " (values are hidden; --show-secrets shows the whole message)"
	endOfObject = `}": `
)

// quotesPatched reports whether the server could not decode the result of a patch, and so quotes all of it.
func quotesPatched(status metav1.Status) bool {
	return status.Details != nil && len(status.Details.Causes) == 1 && status.Details.Causes[0].Field == "patch"
}

// admission finds the messages of webhooks and policies.
var admission = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(admission webhook "|Internal error occurred: failed calling webhook "|\S+ "[^"]*" is forbidden: ValidatingAdmissionPolicy ')`)
})

func quotesObject(err *apierrors.StatusError) bool {
	if admission().MatchString(err.ErrStatus.Message) {
		// Their reasons are what the operator needs, and Text searches them.
		return false
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || err.ErrStatus.Code == http.StatusInternalServerError
}

func withoutValues(status metav1.Status) string {
	var faults []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" {
				kind, _, _ := strings.Cut(cause.Message, ":")
				faults = append(faults, cause.Field+": "+kind)
			}
		}
	}
	faults = append(faults, harmless().FindAllString(status.Message, 3)...)
	text := rejected
	if len(faults) > 0 {
		text += ": " + strings.Join(faults, "; ")
	}
	return text + howToShow
}

// rejectedValue finds the value that a validation message quotes.
var rejectedValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` value: (?:"(?:[^"\\]|\\.)*"|\d+)`) })

// hideRejected hides a whole value, which may be too short or too common to be looked for in other text.
func (m *Mask) hideRejected(match string) string {
	label, value, _ := strings.Cut(match, ": ")
	if unquoted, err := strconv.Unquote(value); err == nil {
		value = unquoted
	}
	isCopy := func(v Values) bool { return v.short.Has(value) || v.words.Has(value) }
	if m.named().whole.Has(value) || slices.ContainsFunc(m.others, isCopy) {
		return label + `: "` + report.Masked + `"`
	}
	return match
}

// Text hides the object's secrets, and any password in a URL, within a message.
func (m *Mask) Text(text string) string {
	if m == nil {
		return text
	}
	text = rejectedValue().ReplaceAllStringFunc(text, m.hideRejected)
	secrets := append(tellingOf(m.others), m.every(), m.named().quotable)
	text = hidePasswords(replace(text, report.Masked, secrets...), report.Masked)
	reveals := func(text string) bool { return holds(text, secrets...) || hasEncodedPassword(text) }
	if !reveals(text) {
		return text
	}
	// There is no telling where an encoded copy begins, so each word that has one goes, or else the message.
	words := strings.Split(text, " ")
	for i, word := range words {
		if reveals(word) {
			words[i] = report.Masked
		}
	}
	if text = strings.Join(words, " "); reveals(text) {
		return "the message quotes a secret" + howToShow
	}
	return text
}
