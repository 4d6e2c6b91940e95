package document

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"go.yaml.in/yaml/v3"
)

// An editor gathers the splices that give one document another value.
type editor struct {
	*layout
	speller
	splices []splice
	// anchor is the first anchor, alias or merge key that an edit met. It explains an edit that goes wrong.
	anchor *yaml.Node
}

func newEditor(source Text, spell speller) (*editor, error) {
	spell.json = json.Valid([]byte(source.text))
	l, err := newLayout(source, spell.json)
	if err != nil {
		return nil, err
	}
	return &editor{layout: l, speller: spell.following(l)}, nil
}

func (e *editor) splice(from, to int, text string) {
	e.splices = append(e.splices, splice{from, to, text})
}

func (e *editor) meet(anchor *yaml.Node) {
	if e.anchor == nil {
		e.anchor = anchor
	}
}

// value edits a slot, as little as it can.
func (e *editor) value(s slot, old, wanted any) {
	if sameValue(old, wanted) {
		return
	}
	if s.node.Anchor != "" {
		e.meet(s.node)
	}
	oldMap, wasMap := old.(map[string]any)
	newMap, isMap := wanted.(map[string]any)
	oldList, wasList := old.([]any)
	newList, isList := wanted.([]any)
	switch {
	case s.node.Kind == yaml.AliasNode && (wasMap || wasList):
		// A copy in its place would cut a tie that the author meant. The edit holds only if the anchor changes alike.
		e.meet(s.node)
	case wasMap && isMap && len(oldMap) > 0 && len(newMap) > 0:
		e.mapping(s.node, oldMap, newMap)
	case wasList && isList && len(oldList) > 0 && len(newList) > 0:
		e.sequence(s.node, oldList, newList)
	default:
		e.replace(s, wanted)
	}
}

// An addition is a new entry of a map, or a new item of a list.
type addition struct {
	key   *string
	value any
	// moved is the text of an item that only changes its place.
	moved string
}

// A revision says what becomes of a collection's entries.
type revision struct {
	slots   []slot
	removed []bool
	// added holds the additions by the index of the slot that they come before.
	added map[int][]addition
}

func (e *editor) newRevision(node *yaml.Node) revision {
	slots := e.slots(node)
	return revision{slots, make([]bool, len(slots)), map[int][]addition{}}
}

func (e *editor) mapping(node *yaml.Node, old, wanted map[string]any) {
	r, written := e.newRevision(node), map[string]bool{}
	var merge *yaml.Node
	for i, s := range r.slots {
		if s.key.Tag == "!!merge" {
			merge = s.key
			continue
		}
		key, _ := scalar(s.key)
		name, _ := keyName(key)
		value, stays := wanted[name]
		_, existed := old[name]
		if written[name], r.removed[i] = true, existed && !stays; stays {
			e.value(s, old[name], value)
		}
		if r.removed[i] && s.node.Anchor != "" {
			e.meet(s.node)
		}
	}
	for _, name := range e.keys(wanted) {
		former, merged := old[name]
		if written[name] || merged && sameValue(former, wanted[name]) {
			continue
		}
		// A key of its own overrides a merged scalar. A merged collection is treated as an alias is.
		if !isNested(former) {
			r.added[len(r.slots)] = append(r.added[len(r.slots)], addition{key: &name, value: wanted[name]})
		}
	}
	if merge != nil {
		e.meet(merge)
	}
	e.revise(node, r)
}

// sequence aligns two lists on the items that they share, and edits the others in place as far as they pair up.
func (e *editor) sequence(node *yaml.Node, old, wanted []any) {
	r := e.newRevision(node)
	oldIDs, newIDs := identities(old, wanted), identities(wanted, old)
	differences := lcs.DiffLines(oldIDs, newIDs)
	// An item that both leaves and arrives has moved. Positions count from one here, so that zero is none.
	leaves, arrives := map[string]int{}, map[string]bool{}
	for _, d := range differences {
		for i := d.Start; i < d.End; i++ {
			leaves[oldIDs[i]] = i + 1
		}
		for _, id := range newIDs[d.ReplStart:d.ReplEnd] {
			arrives[id] = true
		}
	}
	i, j := 0, 0
	for _, d := range append(differences, lcs.Diff{Start: len(old), End: len(old), ReplStart: len(wanted), ReplEnd: len(wanted)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			e.value(r.slots[i], old[i], wanted[j])
		}
		for ; i < d.End && j < d.ReplEnd && !arrives[oldIDs[i]] && leaves[newIDs[j]] == 0; i, j = i+1, j+1 {
			e.value(r.slots[i], old[i], wanted[j])
		}
		for ; j < d.ReplEnd; j++ {
			added := addition{value: wanted[j]}
			if from := leaves[newIDs[j]] - 1; from >= 0 && isBlock(node) && sameValue(old[from], wanted[j]) {
				added.moved = e.text[r.slots[from].from:e.lineEnd(e.end(r.slots[from]))]
			}
			r.added[i] = append(r.added[i], added)
		}
		for ; i < d.End; i++ {
			r.removed[i] = true
		}
	}
	e.revise(node, r)
}

// identities tells the items of a list apart: by name, as most lists of Kubernetes
// do, or by value where an item has no name of its own in this list and the other.
func identities(items, other []any) []string {
	here, there := countNames(items), countNames(other)
	ids := make([]string, len(items))
	for i, item := range items {
		if name := nameOf(item); name != "" && here[name] == 1 && there[name] <= 1 {
			ids[i] = "name " + name
		} else {
			ids[i] = canonical(item)
		}
	}
	return ids
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func countNames(items []any) map[string]int {
	counts := map[string]int{}
	for _, item := range items {
		counts[nameOf(item)]++
	}
	return counts
}

// revise removes and adds entries. Each run of removed ones is dealt with together with the additions beside it.
func (e *editor) revise(node *yaml.Node, r revision) {
	for first := 0; first <= len(r.slots); {
		next, added := first, slices.Clone(r.added[first])
		for next < len(r.slots) && r.removed[next] {
			next++
			added = append(added, r.added[next]...)
		}
		switch {
		case next == first && added == nil:
		case isBlock(node):
			e.reviseBlock(r.slots, first, next, added)
		default:
			e.reviseFlow(r.slots, first, next, added)
		}
		first = next + 1
	}
}

// reviseBlock puts additions in the place of slots[first:next].
func (e *editor) reviseBlock(slots []slot, first, next int, added []addition) {
	column := slots[0].column
	newLine := "\n" + strings.Repeat(" ", column)
	// A new item is written as the last one is.
	last := slots[len(slots)-1].node
	asFlow := isCollection(last) && !isBlock(last) && len(last.Content) > 0
	texts := make([]string, len(added))
	for i, a := range added {
		texts[i] = e.blockEntry(a, column, asFlow)
	}
	text := strings.Join(texts, newLine)
	switch {
	case added == nil:
	case first > 0:
		end := e.lineEnd(e.end(slots[first-1]))
		e.splice(end, end, newLine+text)
	case next > 0:
		e.splice(slots[0].from, e.lineEnd(e.end(slots[0])), text)
		first++
	default:
		e.splice(slots[0].from, slots[0].from, text+newLine)
	}
	// The first entry may share its line with a dash. What follows it then moves up.
	movesUp := first == 0 && (!e.startsLine(slots[0].from) || e.lineStart(slots[0].from) == 0)
	for _, s := range slots[first:next] {
		if end := e.lineEnd(e.end(s)); movesUp {
			e.splice(s.from, e.skip(end, " \n"), "")
		} else {
			e.splice(e.lineStart(s.from)-1, end, "")
		}
	}
}

// reviseFlow puts additions in the place of slots[first:next], between brackets.
func (e *editor) reviseFlow(slots []slot, first, next int, added []addition) {
	model := slots[len(slots)-1]
	gap, indentation := e.space, ""
	onOwnLines := e.startsLine(model.from)
	if onOwnLines {
		indentation = e.indentation(model.from)
		gap = "\n" + indentation
	}
	texts := make([]string, len(added))
	for i, a := range added {
		if texts[i] = e.inline(a.value, model.node, onOwnLines, indentation); a.key != nil {
			texts[i] = e.key(*a.key, true) + ":" + e.space + texts[i]
		}
	}
	text := strings.Join(texts, ","+gap)
	switch {
	case added != nil && next > first:
		e.splice(slots[first].from, e.end(slots[next-1]), text)
	case added != nil && first > 0 && onOwnLines && e.at(e.skip(e.end(slots[first-1]), ", \t")) == '#':
		// The comment stays with its item.
		end := e.end(slots[first-1])
		if e.at(e.skip(end, " \t")) == ',' {
			text += ","
		} else {
			e.splice(end, end, ",")
		}
		e.splice(e.lineEnd(end), e.lineEnd(end), gap+text)
	case added != nil && first > 0:
		e.splice(e.end(slots[first-1]), e.end(slots[first-1]), ","+gap+text)
	case added != nil:
		e.splice(slots[0].from, slots[0].from, text+","+gap)
	case next < len(slots):
		e.splice(slots[first].from, e.skip(e.nextToken(e.end(slots[next-1]))+1, " \t\n"), "")
	case strings.Contains(e.text[e.end(slots[first-1]):slots[first].from], "#"):
		// The comment stays, and so does the comma before it, as YAML allows.
		e.splice(e.lineStart(slots[first].from)-1, e.skip(e.end(slots[next-1]), ","), "")
	default:
		e.splice(e.end(slots[first-1]), e.end(slots[next-1]), "")
	}
}

// replace writes a whole value in a slot. A comment on the slot's line stays there.
func (e *editor) replace(s slot, wanted any) {
	from, to := e.content(s.node), e.end(s)
	if s.node.Style&yaml.TaggedStyle != 0 && s.node.Anchor == "" {
		from = e.start(s.node)
	}
	lead := ""
	if isEmpty(s.node) {
		from, lead = to, " "
	}
	isFlowCollection := isCollection(s.node) && !isBlock(s.node) && len(s.node.Content) > 0
	if s.inFlow || isFlowCollection {
		e.splice(from, to, lead+e.inline(wanted, s.node, e.startsLine(s.from), e.indentation(s.from)))
		return
	}
	indent := s.column + e.step
	if isBlockScalar(s.node) && s.node.Value != "" {
		indent = e.blockScalarIndent(s, from)
	}
	head, body := e.block(wanted, s, indent)
	switch {
	case isBlockScalar(s.node):
		e.splice(from, e.headerEnd(from), head)
		e.splice(e.lineEnd(from), to, body)
		return
	case isBlock(s.node) && e.startsLine(from):
		e.splice(s.after, s.after, strings.TrimRight(" "+head, " "))
		e.splice(e.lineStart(from)-1, e.lineEnd(to), "")
	case head == "":
		e.splice(len(strings.TrimRight(e.text[:from], " ")), to, "")
	default:
		e.splice(from, to, lead+head)
	}
	e.splice(e.lineEnd(to), e.lineEnd(to), body)
}
