package compatibility_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

const commandsFile = "commands.txt"

func TestCommandsAndFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		r.write(t, commandsFile, strings.Join(commandLine(t), "\n")+"\n")
	}, func(t *testing.T, r release) {
		current := commandLine(t)
		for line := range strings.Lines(r.read(t, commandsFile)) {
			if !slices.Contains(current, strings.TrimSpace(line)) {
				t.Errorf("the release has, and this build lacks: %s", line)
			}
		}
	})
}

// commandLine lists what the binary's help and completion say that it takes, one fact to a line.
func commandLine(t *testing.T) []string {
	facts := flagFacts("*", output(t, 0, plugin(t, "options")))
	return slices.Concat(facts, commandFacts(t))
}

var (
	// A command of the list in a help text is followed by its description, which begins with a capital.
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z-]+)  +[A-Z]`)
	// The groups are the short name, the long name, the value, and the description with its further lines.
	listedFlag   = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  +(.*(?:\n {8,}.*)*)`)
	defaultValue = regexp.MustCompile(`\(default\s+([^)]+)\)$`)
)

// flagsWithChoices take a value from a fixed list, which completion offers.
var flagsWithChoices = []string{"--output", "--fail-on", "--dry-run", "--only", "--on", "--backend", "--systems"}

func commandFacts(t *testing.T, command ...string) []string {
	help := output(t, 0, plugin(t, slices.Concat([]string{"help", "--all"}, command)...))
	name := strings.Join(command, " ")
	facts := flagFacts(name, help)
	for _, flag := range flagsWithChoices {
		if !slices.ContainsFunc(facts, func(fact string) bool { return strings.HasPrefix(fact, name+" "+flag+" ") }) {
			continue
		}
		for choice := range strings.Lines(output(t, 0, plugin(t, slices.Concat([]string{"__complete"}, command, []string{flag + "="})...))) {
			if !strings.HasPrefix(choice, ":") {
				facts = append(facts, name+" "+flag+" may be "+strings.Fields(choice)[0])
			}
		}
	}
	for _, match := range listedCommand.FindAllStringSubmatch(help, -1) {
		subcommand := append(slices.Clone(command), match[1])
		facts = slices.Concat(facts, []string{strings.Join(subcommand, " ")}, commandFacts(t, subcommand...))
	}
	return facts
}

func flagFacts(command, help string) []string {
	var facts []string
	for _, match := range listedFlag.FindAllStringSubmatch(help, -1) {
		short, flag, value, description := match[1], command+" "+match[2], match[3], match[4]
		switch _, alone, optional := strings.Cut(value, "[="); {
		case optional:
			facts = append(facts, flag+" alone means "+strings.TrimSuffix(alone, "]"))
		case value == "":
			facts = append(facts, flag+" is a switch")
		default:
			facts = append(facts, flag+" takes a value")
		}
		if short != "" {
			facts = append(facts, flag+" is also "+short)
		}
		// The cache's default is in the home of whoever runs this.
		if given := defaultValue.FindStringSubmatch(description); given != nil && match[2] != "--cache-dir" {
			facts = append(facts, flag+" defaults to "+strings.Join(strings.Fields(given[1]), " "))
		}
	}
	return facts
}
