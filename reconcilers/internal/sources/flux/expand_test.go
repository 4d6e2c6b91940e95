package flux

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
)

func testExpander() *expander {
	return &expander{
		variables: map[string]variable{"V": {Value: "shop.eu.example"}, "UP": {Value: "ÄB"}, "EMPTY": {}, "PATH": {Value: "a/b/c"}},
		work:      &budget{limit: 1 << 20, what: "it is"},
	}
}

func TestExpand(t *testing.T) {
	for template, want := range map[string]string{
		"${V}": "shop.eu.example", "$V and $": "$V and $", "$${V} costs 5$$": "${V} costs 5$", "<${UNSET}>": "<>",
		"${UNSET:=x}": "x", "${UNSET=x}": "x", "${EMPTY:-x}": "x", "${V:=x}": "shop.eu.example", "${UNSET:=}": "",
		"${UNSET:+x}": "x", "${UNSET:?x}": "x", "${UNSET:=a-${PATH}-${EMPTY:=b}}": "a-a/b/c-b", "${UNSET:=$$}": "$$",
		"${#V}": "15", "${V:5}": "eu.example", "${V:5:2}": "eu", "${V:50:2}": "", "${V:5:200}": "eu.example", "${V:x}": "shop.eu.example",
		"${V^}": "Shop.eu.example", "${V^^}": "SHOP.EU.EXAMPLE", "${UP,}": "äB", "${UP,,}": "äb", "${EMPTY^}": "",
		"${V#*.}": "eu.example", "${V##*.}": "example", "${V%.*}": "shop.eu", "${V%%.*}": "shop", "${V#x}": "shop.eu.example",
		"${V#sh?p}": ".eu.example", "${V#[r-t]}": "hop.eu.example", "${PATH##*/}": "c",
		"${V/./-}": "shop-eu.example", "${V//./-}": "shop-eu-example", "${V//./}": "shopeuexample", `${PATH//\//_}`: "a_b_c",
		"${V/#shop/blog}": "blog.eu.example", "${V/#eu/us}": "shop.eu.example", "${V/%example/test}": "shop.eu.test",
	} {
		if got, err := testExpander().expand(template); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", template, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for template, want := range map[string]string{
		"${V-x}": "cannot substitute", "${a.b}": "cannot substitute", "${}": "cannot substitute", "${V": "cannot substitute", "${V/a}": "cannot substitute",
		strings.Repeat("${X:=", 100) + strings.Repeat("}", 100):  "cannot substitute",
		strings.Repeat("${V}", 100_000):                          "larger than the limit",
		strings.Repeat("${V//e/", 30) + strings.Repeat("}x", 30): "larger than the limit",
	} {
		if _, err := testExpander().expand(template); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gives the error %v, want %q", template, err, want)
		}
	}
}

func TestAnyTextCanBeEscaped(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune(`${}V:=/\#%^,*[ä`))).Draw(t, "text")
		// Whatever it is, it must not panic.
		_, _ = testExpander().expand(text)
		if got, err := testExpander().expand(strings.ReplaceAll(text, "$", "$$")); got != text || err != nil {
			t.Fatalf("got %q and %v", got, err)
		}
	})
}
