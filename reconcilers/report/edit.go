package report

// An Edit makes files say what is live. It has been proved, and is yet to be written.
type Edit struct {
	// Files names those that change, Kept has a line for each field, and Diff shows the lines.
	Files, Kept []string
	Diff        string
	// Advice holds YAML documents for drift whose source is no file: values for a Helm release, or a manifest.
	Advice []string
	// Left says what of the picked drift stays, and why.
	Left []string
	// Write replaces each file whole. It fails if one has changed since it was read.
	Write func() error
}
