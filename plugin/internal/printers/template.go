package printers

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/printers"
)

// Template runs one of kubectl's template printers on the JSON that document
// writes. As under kubectl, a program gets the values as they are; a terminal
// gets them escaped.
func Template(w io.Writer, printer printers.ResourcePrinter, document func(io.Writer) error) error {
	var buffer bytes.Buffer
	if err := document(&buffer); err != nil {
		return err
	}
	var object unstructured.Unstructured
	if err := json.Unmarshal(buffer.Bytes(), &object.Object); err != nil {
		return err
	}
	buffer.Reset()
	if err := printer.PrintObj(&object, &buffer); err != nil {
		// The rest of the message is a dump of the whole document.
		first, _, _ := strings.Cut(err.Error(), "\n")
		return errors.New(first)
	}
	text := buffer.String()
	if printers.IsTerminal(w) {
		text = EscapeText(text)
	}
	_, err := io.WriteString(w, text)
	return err
}
