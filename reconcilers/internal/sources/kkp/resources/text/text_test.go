package text

import (
	"slices"
	"strings"
	"testing"
)

func TestTextsAreComparedByMeaning(t *testing.T) {
	directives := OpenVPN(".:53 {", "  cache 30", `  up '/bin/sh -c "x"'`, "}")
	document := YAML(Map{"server": "https://a<b", "ca": []byte("pem"), "ports": []Map{{"port": 1}, {"port": 2}}})
	const spelt = "server: https://a<b\nca: cGVt\nports: [{port: 1}, {port: 2}]\n"
	for _, test := range []struct {
		text Text
		live string
		same bool
	}{
		{directives, "\n.:53  {\r\n\tcache \"30\" # seconds\n\n up '/bin/sh -c \"x\"'\n}", true},
		{directives, ".:53 {\ncache 31\nup '/bin/sh -c \"x\"'\n}", false},
		{directives, ".:53 {\ncache\n30\nup '/bin/sh -c \"x\"'\n}", false},
		{directives, ".:53 {\nup '/bin/sh -c \"x\"'\ncache 30\n}", false},
		{directives, ".:53 {\ncache 30\nup /bin/sh -c \"x\"\n}", false},
		{directives, ".:53 {\ncache '30\n", false},
		{directives, "", false},
		{Directives("forward . /etc/resolv.conf"), `forward . "/etc/resolv.conf"`, true},
		{Directives("forward . /etc/resolv.conf"), "forward . '/etc/resolv.conf'", false},
		{document, spelt, true},
		{document, spelt + "preferences: {}\nusers: null\ncontexts: []\ncurrent-context: ''", true},
		{document, spelt + "users: [someone]", false},
		{document, spelt + "server: https://a<b", false},
		{document, strings.Replace(spelt, "port: 1", "port: '1'", 1), false},
		{document, strings.Replace(spelt, "ca: cGVt\n", "", 1), false},
		{document, "[", false},
		{document, "- a list", false},
		{document, "", false},
	} {
		got := test.text.Over(test.live)
		if (got == test.live) != test.same {
			t.Errorf("over %q comes %q", test.live, got)
		}
		if again := test.text.Over(got + "\n"); again != got+"\n" {
			t.Errorf("%q does not mean what it should", got)
		}
	}
}

func TestDigestTellsValuesApart(t *testing.T) {
	long := strings.Repeat("x", 10000)
	values := []any{
		nil, "", "1", int64(1), true, "true", Map{}, []any{}, []any{"a", "b"}, []any{"b", "a"}, []any{"ab"}, []any{[]any{"a"}, "b"},
		Map{"a": "b"}, Map{"ab": ""}, Map{"a": "b", "c": "d"}, Map{"a": Map{"b": "c"}}, []any{"a", long, "z"}, []any{"b", long, "z"},
	}
	var digests []string
	for _, value := range values {
		digest := Digest(value)
		if slices.Contains(digests, digest) || digest != Digest(value) {
			t.Errorf("the digest of %.40v is another's, or varies", value)
		}
		digests = append(digests, digest)
	}
}

func TestTemplate(t *testing.T) {
	const fixed = "push:\n  url: https://ours\n# jobs\njobs:\n"
	template := Template{Lines: 3, Digest: Digest([]any{"push:", "  url:", "jobs:"}), Parameters: map[string]string{"url:": "https://ours"}, Blocks: []string{"- a\n", "- a\n  b\n"}}
	const whole = fixed + "- a\n- a\n  b\n"
	for _, test := range []struct{ name, live, want string }{
		{"as we would have it", whole, whole},
		{"blocks in another order", fixed + "\n# more\n- a\n  b\n- a\n  \n", fixed + "\n# more\n- a\n  b\n- a\n  \n"},
		{"another parameter", strings.Replace(whole, "ours", "theirs", 1), whole},
		{"a block too few", fixed + "- a\n", whole},
		{"a block too many", whole + "- c\n", whole},
		{"no last newline", strings.TrimSuffix(fixed, "\n"), whole},
		{"another indentation", strings.Replace(whole, "  url", "url", 1), ""},
		{"another fixed line", strings.Replace(whole, "push", "pull", 1), ""},
		{"nothing", "", ""},
	} {
		if got, ok := template.Over(test.live); got != test.want || ok != (test.want != "") {
			t.Errorf("%s: got %q, %t, want %q", test.name, got, ok, test.want)
		}
	}
}

// The user cluster supplies the blocks, and trying every order of these would never end.
func TestBlocksThatStartWithOneAnother(t *testing.T) {
	var blocks [][]string
	for size := range 40 {
		blocks = append(blocks, slices.Repeat([]string{"a"}, size+1))
	}
	if lines := slices.Concat(blocks...); !isArrangement(lines, blocks) || isArrangement(append(lines, "b"), blocks) {
		t.Error("the blocks in their own order, or with a line more, are misjudged")
	}
}
