package printers

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/fielddiff"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	detailIndent = "      "
	// maxLines and maxChanges keep one object from filling the screen.
	maxLines   = 24
	maxChanges = 20
	// contextLines surround each changed line of a value.
	contextLines = 2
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

// direction is that in which the changes of an object are shown.
func (t Text) direction(o *report.Object) fielddiff.Direction {
	switch {
	case t.changed:
		return fielddiff.Past
	case t.Plan && !o.Repaired:
		return fielddiff.Plan
	default:
		return fielddiff.Of(o)
	}
}

// changes shows each field of an object as added (+), removed (-) or changed (~).
func (p *page) changes(o *report.Object, changes []report.Change) {
	for i, change := range changes {
		if i == maxChanges && !p.Wide {
			p.more(detailIndent, len(changes)-i, "more field")
			return
		}
		p.change(o, change)
	}
}

// sides words the two values of a change, given their texts, and says what goes between them.
func sides(d fielddiff.Direction, c report.Change, liveText, desiredText string) (live, between, desired string) {
	live, noLive, desired, noDesired := "live ", "not set", "desired ", "not desired"
	if d == fielddiff.Past {
		live, noLive, desired, noDesired = "was ", "was not set", "now ", "now removed"
	}
	live, desired = live+liveText, desired+desiredText
	if c.Live == nil {
		live = noLive
	}
	if c.Desired == nil {
		desired = noDesired
	}
	if d == fielddiff.Drift {
		return live, ", ", desired
	}
	return live, " → ", desired
}

// inlineValues gives both values as a line each, and whether both are short enough to read.
func inlineValues(c report.Change) (live, desired string, short bool) {
	live, shortLive := fielddiff.Inline(c.Live)
	desired, shortDesired := fielddiff.Inline(c.Desired)
	live, desired = fielddiff.BareMasks(live), fielddiff.BareMasks(desired)
	if live == desired && strings.Contains(live, report.Masked) {
		desired += " (another value)"
	}
	return live, desired, shortLive && shortDesired
}

// change puts the author beside the live value, since that is the one it wrote.
func (p *page) change(o *report.Object, c report.Change) {
	d := p.direction(o)
	if o.Audited != "" && d != fielddiff.Past && c.Note == "" {
		p.edit(c)
		return
	}
	sign, held := d.Sign(c), ""
	if c.Held {
		sign, held = '=', ", held"
	}
	head := detailIndent + p.paint(signStyle(sign), string(sign)) + " " + p.paint(plain, c.Field()) + ": "
	if c.Note != "" {
		p.println(head, p.paint(plain, c.Note), p.author(c), p.outlook(c))
		return
	}
	live, desired, short := inlineValues(c)
	switch {
	case !short:
		live, desired = fielddiff.Order(d, p.paint(red, "[-]"), p.paint(green, "[+]"))
	case d == fielddiff.Drift:
		live, desired = p.paint(yellow, live), p.paint(plain, desired)
	default:
		live, desired = p.paint(red, live), p.paint(green, desired)
	}
	live, between, desired := sides(d, c, live, desired)
	if p.changed {
		p.println(head, live, between, desired, held, p.author(c))
	} else {
		p.println(head, live, p.author(c), between, desired, held, p.outlook(c))
	}
	if !short {
		p.lines(d.Values(c, contextLines))
	}
}

// edit shows a person's value, for which there is no desired one to show beside it.
func (p *page) edit(c report.Change) {
	head := detailIndent + p.paint(yellow, "~") + " " + p.paint(plain, c.Field()) + ":"
	if value, _, short := inlineValues(c); short {
		p.println(head, " live ", p.paint(yellow, value), p.author(c), p.outlook(c))
		return
	}
	p.println(head, p.author(c), p.outlook(c))
	lines := fielddiff.Drift.Values(c, contextLines)
	for i := range lines {
		lines[i].Sign = ' '
	}
	p.lines(lines)
}

func (p *page) lines(lines []fielddiff.Line) {
	const indent = detailIndent + "    "
	for i, l := range lines {
		text := l.Text
		if !p.Wide {
			if i == maxLines {
				p.more(indent, len(lines)-i, "more line")
				return
			}
			text = l.Clipped()
		}
		p.println(strings.TrimRight(indent+p.paint(signStyle(l.Sign), string(l.Sign)+" "+text), " "))
	}
}

// foreign shows the fields that others own and a repair keeps.
func (p *page) foreign(fields []report.Change) {
	for _, field := range fields {
		text := "= " + field.Field()
		if value, _ := fielddiff.Inline(field.Live); field.Live != nil {
			text += ": " + fielddiff.Line{Text: value}.Clipped()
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
