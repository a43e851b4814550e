package manual

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// block is a fenced block of a page, with what the text around it says about it.
type block struct {
	line     int
	language string
	text     string
	// file is the path in backquotes with which the sentence before the block ends, as in "Write `net.yaml`:".
	file string
	// note is the HTML comment that stands right before the block.
	note string
	// output is the `text` block that follows an `sh` block, with no other block and no heading between them.
	output string
}

var (
	fence      = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")
	noteAtEnd  = regexp.MustCompile(`<!-- ([^>]*) -->\s*$`)
	fileAtEnd  = regexp.MustCompile("`([\\w~./-]*[./][\\w.-]+)`:\\s*$")
	heading    = regexp.MustCompile(`(?m)^#+ `)
	hereMarker = regexp.MustCompile(`<<-? *['"]?(\w+)`)
	continued  = regexp.MustCompile(`(\\|\||&&)\n$`)
)

// blocks returns the fenced blocks of a page, without the indentation that they have in a list.
func blocks(page string) (found []block) {
	end := 0
	mayBeOutput := false
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		before := page[end:at[0]]
		end = at[1]
		indentation := regexp.MustCompile("(?m)^" + page[at[2]:at[3]])
		b := block{
			line:     strings.Count(page[:at[0]], "\n") + 1,
			language: page[at[4]:at[5]],
			text:     indentation.ReplaceAllString(page[at[6]:at[7]], ""),
		}
		if note := noteAtEnd.FindStringSubmatch(before); note != nil {
			b.note = note[1]
			before = strings.TrimSuffix(before, note[0])
		}
		if file := fileAtEnd.FindStringSubmatch(before); file != nil && b.language != "sh" && b.language != "text" {
			b.file = file[1]
		}
		if mayBeOutput && b.language == "text" && b.note == "" && !heading.MatchString(before) {
			found[len(found)-1].output = b.text
		} else {
			found = append(found, b)
		}
		mayBeOutput = b.language == "sh"
	}
	return found
}

// scripts returns a page's `sh` blocks, and its `console` blocks split into commands and output.
func scripts(page string) (found []block) {
	for _, b := range blocks(page) {
		if b.language == "console" {
			session := b.text
			b.language, b.text = "sh", ""
			for line := range strings.Lines(session) {
				if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
					b.text += command
				} else {
					b.output += line
				}
			}
		}
		if b.language == "sh" {
			found = append(found, b)
		}
	}
	return found
}

// commands splits a script where a shell would run what has been typed so far.
func commands(script string) (found []string) {
	command := ""
	for line := range strings.Lines(script) {
		command += line
		marker := hereMarker.FindStringSubmatch(command)
		inHereDocument := marker != nil && !strings.Contains(command, "\n"+marker[1]+"\n")
		if inHereDocument || continued.MatchString(command) || exec.Command("sh", "-n", "-c", command).Run() != nil {
			continue
		}
		found = append(found, command)
		command = ""
	}
	if command != "" {
		found = append(found, command) // the shell will say what is wrong with it
	}
	return found
}

// sides returns the text that a `diff` block removes and the text that it adds, each with the lines of context.
func sides(diff string) (before, after string) {
	for line := range strings.Lines(diff) {
		text := line[1:]
		if line == "\n" {
			text = line
		}
		if line[0] != '+' {
			before += text
		}
		if line[0] != '-' {
			after += text
		}
	}
	return before, after
}

func TestAPageIsReadAsFilesCommandsAndTheirOutput(t *testing.T) {
	page := strings.ReplaceAll(`1. Write 'a/b.yaml':

   '''yaml
   a:
     b: 1
   '''

<!-- repeat -->
'''sh
ls
'''

It prints:

'''text
a
'''

'''sh
true
'''

## Next

'''text
no output
'''
`, "'", "`")
	assert.Equal(t, []block{
		{line: 3, language: "yaml", text: "a:\n  b: 1\n", file: "a/b.yaml"},
		{line: 9, language: "sh", text: "ls\n", note: "repeat", output: "a\n"},
		{line: 19, language: "sh", text: "true\n"},
		{line: 25, language: "text", text: "no output\n"},
	}, blocks(page))
}

func TestAScriptIsSplitIntoWholeCommands(t *testing.T) {
	want := []string{"a \\\n  b\n", "cat > f <<'END'\nx\nEND\n", "for i in 1; do\n  a\ndone\n", "a |\n  b\n", "a &\n"}
	assert.Equal(t, want, commands(strings.Join(want, "")))
}

func TestAConsoleBlockIsReadAsCommandsAndTheirOutput(t *testing.T) {
	assert.Equal(t, []block{{line: 1, language: "sh", text: "a\nc\n", output: "b\n"}}, scripts("```console\n$ a\nb\n$ c\n```\n"))
}
