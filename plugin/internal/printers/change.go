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
func (p *page) changes(changes []report.Change) {
	for i, change := range changes {
		if i == maxChanges && !p.Wide {
			p.more(detailIndent, len(changes)-i, "more field")
			return
		}
		p.change(change)
	}
}

func (p *page) change(c report.Change) {
	live, shortLive := inline(c.Live)
	desired, shortDesired := inline(c.Desired)
	sign, values := byte('~'), p.paint(red, live)+" → "+p.paint(green, desired)
	switch {
	case c.Note != "":
		values = p.paint(plain, c.Note)
	case c.Desired == nil:
		sign, values = '-', p.paint(red, live)
	case c.Live == nil:
		sign, values = '+', p.paint(green, desired)
	}
	head := detailIndent + p.paint(signStyle(sign), string(sign)) + " " + p.paint(plain, c.Path)
	if shortLive && shortDesired {
		p.println(head, ": ", values, p.author(c))
		return
	}
	p.println(head, p.author(c))
	p.lines(changedLines(block(c.Live), block(c.Desired)))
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
		text := "= " + field.Path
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
	text := "by " + c.Manager
	if strings.HasPrefix(c.Manager, "kubectl-usercluster") {
		// Nobody has touched it: what is wanted has changed.
		text = "as we wrote it"
	}
	if !c.Time.IsZero() {
		// The server's clock may be ahead of ours.
		text += ", " + duration.HumanDuration(max(p.Now.Sub(c.Time), 0)) + " ago"
	}
	return "  " + p.paint(cyan, "("+text+")")
}

func (p *page) more(indent string, n int, noun string) {
	p.println(indent, p.paint(faint, "… "+Count(n, noun)+" (see -o wide)"))
}
