package document

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

const everySimpleForm = `# comment
apiVersion: v1 # comment
"quoted key": 'it''s'
on: "a\n\"b\"\\"
empty:
items:
- name: a:b#c
  args: [--flag, "x", 0644, {k: v, l: []}, ]
  text: |
    one

      two
-
  - - -1.5
    - é
- |-
  stripped
nested:
    list:
      - {}
      - yes
wrapped: a long
  - sentence,

  "on" lines # comment	with a tab
below:
  :text
single: 'one  
  two ''

  three'
double: "one\
  \ two\u00e9\x41\t	
  three\U0001F600\r"
folded: > # comment
  one
  two

  three
    indented
  	tab
kept: |+

  text

indicated: >2-
    deeper
  text
flow: [a, # comment
  {b: c,
   d: e}
]
`

// inFlowStyle is a document as "kubectl get -o kyaml" prints it, and as people type it.
const inFlowStyle = `# comment
{
  apiVersion: "v1", # comment
  metadata: {name: a-b, "quoted key": 'it''s', on: yes},
  args: [{
    a: "one\
     two",
  }, -1.5, a:b, ],
}
`

// disagreement says how the simple parser departs from the full one, and whether it read the stream.
func disagreement(stream string) (difference string, read bool) {
	for _, text := range Split([]byte(stream)) {
		simple, ok := decodeSimple(text)
		if !ok {
			continue
		}
		read = true
		full, errs := new(Decoder).decodeYAML(text)
		if len(full) == 1 && simple.ItemLines == nil {
			// The items of a list in flow style get the document's line.
			full[0].ItemLines = nil
		}
		if !reflect.DeepEqual([]Document{simple}, full) {
			return fmt.Sprintf("%q\nsimple: %#v\nfull:   %#v %v", text.text, simple.Value, full, errs), true
		}
	}
	return "", read
}

func TestSimpleParserAgreesWithTheFullOne(t *testing.T) {
	t.Run("block", func(t *testing.T) { compareParsersAround(t, everySimpleForm) })
	t.Run("flow", func(t *testing.T) { compareParsersAround(t, inFlowStyle) })
}

// compareParsersAround spoils a sound document in many ways.
func compareParsersAround(t *testing.T, sound string) {
	t.Helper()
	if difference, read := disagreement(sound); difference != "" || !read {
		t.Fatalf("read: %t %s", read, difference)
	}
	pieces := append(strings.Fields(`- : # ' " \ | |- |+ |1 >- > \n \u \xe9 + [ ] { } , ? & * ! % @ << ~ a 1 --- ... é .inf`),
		" ", "  ", "\n", "\n", "\n ", "\n  ", "\n    ", ": ", "- ", " #", "\t", "a: b", "\u2028", "\u0085", "\xff")
	random := rand.New(rand.NewPCG(1, 2))
	const rounds = 20000
	readCount := 0
	for range rounds {
		stream := sound
		for range 1 + random.IntN(3) {
			at := random.IntN(len(stream) + 1)
			end := min(len(stream), at+[]int{0, 0, 1, 2, 5, len(stream)}[random.IntN(6)])
			stream = stream[:at] + pieces[random.IntN(len(pieces))] + stream[end:]
		}
		difference, read := disagreement(stream)
		if difference != "" {
			t.Fatal(difference)
		}
		if read {
			readCount++
		}
	}
	if readCount < rounds/10 {
		t.Errorf("the simple parser read only %d of %d streams", readCount, rounds)
	}
}

func FuzzSimpleParser(f *testing.F) {
	f.Add(everySimpleForm)
	f.Add(inFlowStyle)
	f.Fuzz(func(t *testing.T, stream string) {
		if difference, _ := disagreement(stream); difference != "" {
			t.Fatal(difference)
		}
	})
}
