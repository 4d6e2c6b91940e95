package printers

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	detailIndent = "      "
	// maxLines and maxChanges keep one object from filling the screen.
	maxLines   = 24
	maxChanges = 20
)

func signStyle(sign byte) style {
	switch sign {
	case '-':
		return red
	case '+':
		return green
	case '~':
		return yellow
	default:
		return faint
	}
}

// changes shows what a repair does to each field: it removes (-), adds (+) or
// changes (~) it.
func (p *page) changes(changes []report.Change, words sides) {
	for i, change := range changes {
		if i == maxChanges && !p.Wide {
			p.more(detailIndent, len(changes)-i, "more field")
			return
		}
		p.change(change, words)
	}
}

// sides holds the words for the two values of a change, and for the absence of each.
type sides struct{ live, desired, noLive, noDesired string }

const desiredUnknown = "desired unknown"

func sidesOf(o *report.Object) sides {
	if o.Repaired {
		return sides{"was", "now", "was not set", "now removed"}
	}
	if o.Audited != "" {
		return sides{"live", "desired", "not set", desiredUnknown}
	}
	return sides{"live", "desired", "not set", "not desired"}
}

// change puts the author beside the live value, since that is the one it wrote.
func (p *page) change(c report.Change, words sides) {
	if p.changed {
		words = sides{"was", "now", "was not set", "now removed"}
	}
	if words.noDesired == desiredUnknown && c.Note == "" {
		p.edit(c)
		return
	}
	live, shortLive := inline(c.Live)
	desired, shortDesired := inline(c.Desired)
	short := shortLive && shortDesired
	if short {
		live, desired = p.paint(red, live), p.paint(green, desired)
	} else {
		live, desired = p.paint(red, "[-]"), p.paint(green, "[+]")
	}
	sign, live, desired := byte('~'), words.live+" "+live, words.desired+" "+desired
	switch {
	case c.Note != "":
	case c.Desired == nil:
		sign, desired = '-', words.noDesired
	case c.Live == nil:
		sign, live = '+', words.noLive
	}
	if c.Held {
		sign, desired = '=', desired+", held"
	}
	head := detailIndent + p.paint(signStyle(sign), string(sign)) + " " + p.paint(plain, c.Field()) + ": "
	if c.Note != "" {
		p.println(head, p.paint(plain, c.Note), p.author(c))
		return
	}
	if p.changed {
		p.println(head, live, " → ", desired, p.author(c))
	} else {
		p.println(head, live, p.author(c), " → ", desired, p.outlook(c))
	}
	if !short {
		p.lines(changedLines(block(c.Live), block(c.Desired)))
	}
}

// edit shows a person's value, for which there is no desired one to show beside it.
func (p *page) edit(c report.Change) {
	head := detailIndent + p.paint(yellow, "~") + " " + p.paint(plain, c.Field()) + ":"
	if value, short := inline(c.Live); short {
		p.println(head, " live ", p.paint(red, value), p.author(c), p.outlook(c))
		return
	}
	p.println(head, p.author(c), p.outlook(c))
	lines := changedLines(block(c.Live), "")
	for i := range lines {
		lines[i].sign = ' '
	}
	p.lines(lines)
}

func (p *page) lines(lines []line) {
	const indent = detailIndent + "    "
	for i, l := range lines {
		text := l.text
		if !p.Wide {
			if i == maxLines {
				p.more(indent, len(lines)-i, "more line")
				return
			}
			text = l.clipped()
		}
		p.println(strings.TrimRight(indent+p.paint(signStyle(l.sign), string(l.sign)+" "+text), " "))
	}
}

// foreign shows the fields that others own and a repair keeps.
func (p *page) foreign(fields []report.Change) {
	for _, field := range fields {
		text := "= " + field.Field()
		if value, _ := inline(field.Live); field.Live != nil {
			text += ": " + line{text: value}.clipped()
		}
		p.println(detailIndent, p.paint(faint, text), p.author(field))
	}
}

// author says who wrote the live value, and when.
func (p *page) author(c report.Change) string {
	if c.Manager == "" {
		return ""
	}
	text := authorOf(c)
	if p.changed {
		text = "by " + c.Writer()
	}
	if !c.Time.IsZero() {
		// The server's clock may be ahead of ours.
		text += ", " + duration.HumanDuration(max(p.Now.Sub(c.Time), 0)) + " ago"
	}
	return " " + p.paint(cyan, "("+text+")")
}

// outlook says what Flux or Argo CD will do about a change, and stresses what they never will.
func (p *page) outlook(c report.Change) string {
	switch c.Outlook {
	case "":
		return ""
	case report.OutlookUnnoticed:
		return "; " + p.paint(yellow, c.Outlook.Describe())
	default:
		return "; " + p.paint(faint, c.Outlook.Describe())
	}
}

// authorOf blames nobody for a value of our own: there it is the desired one that has changed.
func authorOf(c report.Change) string {
	if strings.HasPrefix(c.Manager, "kubectl-usercluster") {
		return "untouched since the last reconcile"
	}
	return "by " + c.Writer()
}

func (p *page) more(indent string, n int, noun string) {
	p.println(indent, p.paint(faint, "… "+Count(n, noun)+" (see -o wide)"))
}
