package mask

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

func besideSecret(data plan.Body, forms ...plan.Body) *Mask {
	return New(configMap, forms...).With(valuesOf(plan.Body{"stringData": data}))
}

func shownText(m *Mask, text string) any {
	return plan.MapAt(m.Body(plan.Body{"data": plan.Body{"a": text}}), "data")["a"]
}

func TestPasswordsInURLs(t *testing.T) {
	for text, want := range map[string]string{
		"smtp://me@corp.example:PW@host":              "smtp://me@corp.example:***@host",
		"postgres://app:PW/x+y@db/x":                  "postgres://app:***@db/x",
		"postgres://app:12/x@y:z@db:5432/x":           "postgres://app:***@db:5432/x",
		`redis://:P"W@cache`:                          "redis://:***@cache",
		"http://a:80,amqp://u:PW@b c://u:PW@d":        "http://a:80,amqp://u:***@b c://u:***@d",
		"jdbc:mysql://db/x?user=a&password=PW&ssl=on": "jdbc:mysql://db/x?user=a&password=***&ssl=on",
		"https://0123456789abcdefghijk@git.example/x": "https://***@git.example/x",
		"next=db%3A%2F%2Fapp%3APW%40db":               "***",
		`{"url":"db:\/\/app:PW@db"}`:                  "***",
		encode("db://app:PW@db"):                      "***",

		"ssh://git@git.example:22/x":                "",
		"oci://registry:5000/app@sha256:0123":       "",
		"https://npm.example.com:8443/@scope/name":  "",
		"http://[::1]:80/a@b":                       "",
		"https://example.com/a:b@c":                 "",
		`{"url":"http://a:80","mail":"me@example"}`: "",
	} {
		if want == "" {
			want = text
		}
		if got := shownText(New(configMap), text); got != want {
			t.Errorf("%s is shown as %s, want %s", text, got, want)
		}
	}
}

func TestPartsOfAFileAreKnownOnTheirOwn(t *testing.T) {
	m := besideSecret(plan.Body{
		"url":      "postgres://app:p%40ss%2Fw0rd@db/x",
		"env":      `DB_PASSWORD="two words; \"quoted\""`,
		"json":     `{"type": "service_account", "id": "AKIA0123456789", "pin": 12345678901}`,
		"password": "swordfish",
	})
	for text, hidden := range map[string]bool{
		"p@ss/w0rd": true, `two words; "quoted"`: true, "id: AKIA0123456789": true, "12345678901": true, "swordfish": true,
		"service_account": false, "postgres": false, "swordfish:1.0": false,
	} {
		if got := shownText(m, text); (got != text) != hidden {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestKeysAndNumbersAreMasked(t *testing.T) {
	m := besideSecret(plan.Body{"a": "Hunter2-one", "b": "Hunter2-two", "c": "1234567890"})
	body := plan.Body{"spec": plan.Body{"Hunter2-one": true, "Hunter2-two": false, "pin": int64(1234567890), "port": int64(80)}}
	if got, want := fmt.Sprint(m.Body(body)), "map[spec:map[***:true *** (2):false pin:*** port:80]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	path := fieldpath.Path{fieldpath.Field("env"), fieldpath.Item(0, plan.Body{"name": "Hunter2-one"}, []string{"name"}), fieldpath.Field("Hunter2-two")}
	if got, want := m.Path(path), `.env[name="***"]["***"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyJSONWithACopyIsKeptWhole(t *testing.T) {
	live := plan.Body{"data": plan.Body{"copy": `{"Hunter2-one": 1}`, "other": `{"a": 1}`}}
	paths := besideSecret(plan.Body{"a": "Hunter2-one"}, live).Paths().Step(fieldpath.Field("data"))
	if !paths.Step(fieldpath.Field("copy")).Matched() || paths.Step(fieldpath.Field("other")).Matched() {
		t.Errorf("got %v", paths)
	}
}

func TestMessagesKeepWhatIsNoSecret(t *testing.T) {
	m := besideSecret(plan.Body{"a": "open sesame/1", "b": "sesame/1 and more"})
	for message, want := range map[string]string{
		"bad: open sesame/1 and more, twice": "bad: ***, twice",
		"bad: x=open%20sesame%2F1 is short":  "bad: *** is short",
		`bad: open sesame\u002f1`:            "the message quotes a secret" + howToShow,
		"dial db://app:PW@db: refused":       "dial db://app:***@db: refused",
	} {
		if got := m.Error(errors.New(message)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoSpellingOfACopyShows(t *testing.T) {
	spellings := rapid.SampledFrom(property.Spellings)
	property.Check(t, func(t *rapid.T) {
		value, inner := property.Secrets().Draw(t, "value"), spellings.Draw(t, "inner")
		around := rapid.StringMatching(`[a-z0-9 =%\\{"]{0,9}( |=)`)
		m := besideSecret(plan.Body{"a": value})
		for _, outer := range property.Spellings {
			spelt := outer.Spell(inner.Spell(value))
			text := around.Draw(t, "before") + spelt + " " + around.Draw(t, "after")
			if shown := shownText(m, text); shown != "***" {
				t.Fatalf("%s within %s is shown as %s", inner.Name, outer.Name, shown)
			}
			if shown := m.Error(errors.New(text)); strings.Contains(shown, spelt) {
				t.Fatalf("%s within %s gives the error %s", inner.Name, outer.Name, shown)
			}
		}
	})
}

func TestIndexFindsWhatAPlainSearchDoes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		needles := rapid.SliceOf(rapid.StringMatching(`a{4}[ab]{2,6}`)).Draw(t, "needles")
		text := rapid.StringMatching(`(a{3,5}[ab]{0,6}){0,4}`).Draw(t, "text")
		var got, want [][2]int
		for start, end := range newIndex(needles).matches(text) {
			got = append(got, [2]int{start, end})
		}
		for start := range len(text) {
			for end := len(text); end > start; end-- {
				if slices.Contains(needles, text[start:end]) {
					want = append(want, [2]int{start, end})
					break
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// BenchmarkMask masks one object and one error. The time must not follow the number of Secrets.
func BenchmarkMask(b *testing.B) {
	body := plan.Body{"data": plan.Body{"config": strings.Repeat("listen: http://0.0.0.0:8080/a%20b\npassword-file: /etc/password-000\n", 20)}}
	for _, count := range []int{400, 4000, 40_000} {
		var secrets []plan.Body
		for i := range count {
			secrets = append(secrets, plan.Body{"data": plan.Body{"password": encode(fmt.Sprintf("password-%08d", i))}})
		}
		values := valuesOf(secrets...)
		b.Run(fmt.Sprint(count, " Secrets"), func(b *testing.B) {
			for b.Loop() {
				m := New(configMap, body).With(values)
				m.Body(body)
				m.Error(errors.New(`configmaps "app" is forbidden: User "reader" cannot patch resource "configmaps"`))
			}
		})
	}
}

// valuesOf adds the Secrets one by one, as a pass does.
func valuesOf(secrets ...plan.Body) Values {
	values := NewCollector()
	for _, secret := range secrets {
		values.Add(secret)
	}
	return values.Values()
}
