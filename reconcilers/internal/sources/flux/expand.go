package flux

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNesting bounds the expressions within an expression.
const maxNesting = 32

// The error quotes nothing, since the text may be a Secret's.
var errBadExpression = errors.New("it has a ${...} that Flux cannot substitute")

// A variable is a value for substitution.
type variable struct {
	Value  string
	Secret bool
}

// An expander substitutes variables in a text as Flux does, which is nearly as
// Bash does. An unset variable is empty: where Flux fails instead, it records no digest.
type expander struct {
	variables map[string]variable
	// work counts the bytes of each value that is looked at or made.
	work *budget
	// usedSecret is set once a variable from a Secret has been looked at.
	usedSecret bool

	rest string
	err  error
}

func (e *expander) expand(text string) (string, error) {
	var result strings.Builder
	for e.rest, e.err = text, nil; e.rest != "" && e.err == nil; {
		switch {
		case e.skip("$$") != "":
			result.WriteByte('$')
		case e.skip("${") != "":
			result.WriteString(e.expression(0))
		default:
			plain, _, _ := strings.Cut(e.rest[1:], "$")
			result.WriteString(e.take(1 + len(plain)))
		}
	}
	return result.String(), e.err
}

func (e *expander) take(bytes int) (taken string) {
	taken, e.rest = e.rest[:bytes], e.rest[bytes:]
	return taken
}

// skip takes the first of the tokens that comes next, and returns it.
func (e *expander) skip(tokens ...string) string {
	for _, token := range tokens {
		if strings.HasPrefix(e.rest, token) {
			return e.take(len(token))
		}
	}
	return ""
}

func (e *expander) check(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *expander) require(token string) {
	if e.skip(token) == "" {
		e.check(errBadExpression)
	}
}

// expression evaluates what follows "${", up to and with its "}".
func (e *expander) expression(depth int) string {
	wantsLength := e.skip("#") != ""
	name := e.take(len(e.rest) - len(strings.TrimLeftFunc(e.rest, isNameRune)))
	if name == "" || depth > maxNesting {
		e.check(errBadExpression)
		return ""
	}
	v := e.variables[name]
	e.usedSecret = e.usedSecret || v.Secret
	if e.check(e.work.spend(len(v.Value))); e.err != nil {
		return ""
	}
	defer e.require("}")
	if wantsLength {
		return strconv.Itoa(len(v.Value))
	}
	return e.operate(v.Value, depth)
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (e *expander) operate(value string, depth int) string {
	switch operator := e.skip(":=", ":-", ":+", ":?", "=", ":", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/"); operator {
	case "":
		return value
	case "^^":
		return strings.ToUpper(value)
	case ",,":
		return strings.ToLower(value)
	case "^":
		return mapFirst(strings.ToUpper, value)
	case ",":
		return mapFirst(strings.ToLower, value)
	case "#", "##", "%", "%%":
		return trim(value, operator, e.operand("}", false, depth))
	case ":":
		offset, length := e.operand(":}", false, depth), strconv.Itoa(len(value))
		if e.skip(":") != "" {
			length = e.operand("}", false, depth)
		}
		return substring(value, offset, length)
	case "/", "//", "/#", "/%":
		old := e.operand("/", true, depth)
		e.require("/")
		return e.replace(value, operator, old, e.operand("}", true, depth))
	default:
		// Unlike in Bash, ":+" and ":?" give a default too.
		if fallback := e.operand("}", false, depth); value == "" {
			return fallback
		}
		return value
	}
}

// operand evaluates text and expressions up to one of the bytes in ends.
func (e *expander) operand(ends string, escapes bool, depth int) string {
	var result strings.Builder
	for e.err == nil && e.rest != "" && !strings.Contains(ends, e.rest[:1]) {
		var escaped string
		if escapes {
			escaped = e.skip("$$", `\/`, `\\`)
		}
		switch {
		case escaped != "":
			result.WriteString(escaped[1:])
		case e.skip("${") != "":
			result.WriteString(e.expression(depth + 1))
		default:
			result.WriteString(e.take(1))
		}
	}
	return result.String()
}

func (e *expander) replace(value, operator, old, with string) string {
	count := 1
	if operator == "//" {
		count = strings.Count(value, old)
	}
	if e.check(e.work.spend(count * len(with))); e.err != nil {
		return ""
	}
	if before, found := strings.CutSuffix(value, old); found && operator == "/%" {
		return before + with
	}
	if after, found := strings.CutPrefix(value, old); found && operator == "/#" {
		return with + after
	}
	if operator == "/%" || operator == "/#" {
		return value
	}
	return strings.Replace(value, old, with, count)
}

func mapFirst(change func(string) string, value string) string {
	_, size := utf8.DecodeRuneInString(value)
	return change(value[:size]) + value[size:]
}

func substring(value, offset, length string) string {
	start, badOffset := strconv.Atoi(offset)
	count, badLength := strconv.Atoi(length)
	if badOffset != nil || badLength != nil {
		return value
	}
	if start < 0 {
		start = max(0, len(value)+start)
	}
	value = value[min(start, len(value)):]
	return value[:max(0, min(count, len(value)))]
}

// trim removes the shortest or longest prefix or suffix that matches a pattern with * and ?.
func trim(value, operator, pattern string) string {
	star := ".*"
	if operator == "#" {
		star = ".*?"
	}
	expression := strings.NewReplacer(`\*`, star, `\?`, ".", `\[`, "[", `\]`, "]").Replace(regexp.QuoteMeta(pattern))
	switch operator {
	case "%":
		expression = "^(.*)" + expression + "$"
	case "%%":
		expression = "^(.*?)" + expression + "$"
	default:
		expression = "^" + expression + "(.*)$"
	}
	kept, err := regexp.Compile("(?s)" + expression)
	if err != nil {
		return value
	}
	if match := kept.FindStringSubmatch(value); match != nil {
		return match[1]
	}
	return value
}
