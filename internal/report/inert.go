package report

import (
	"regexp"
	"strings"
)

// A forge acts on a comment: it notifies those who are mentioned, links issues, and runs commands. Escapes do not stop that, but it
// leaves code alone. So in a comment, all text that is not the program's own is code. Bots read the raw text, code or not, so what
// they look for is also split by a space that has no width.

const noWidth = "\u200b"

var (
	// mention matches the start of one, which an e-mail address is not.
	mention = regexp.MustCompile(`(^|[^A-Za-z0-9])(@+)`)
	// command matches the start of a line that would be one.
	command = regexp.MustCompile(`^(\s*)/`)
	// plainWords can mean nothing to a forge.
	plainWords = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9 ,.;:]*$`)
)

// defuse returns one line that holds no mention, command, fence, marker or approval, even when read as raw text.
func defuse(line string) string {
	line = Line(line)
	line = mention.ReplaceAllString(line, "$1$2"+noWidth)
	line = command.ReplaceAllString(line, "$1"+noWidth+"/")
	line = approvalKey.ReplaceAllString(line, "$1 $2")
	line = strings.ReplaceAll(line, "<!--", "<"+noWidth+"!--")
	return strings.ReplaceAll(line, "``", "`"+noWidth+"`"+noWidth)
}

// defuseLines defuses each line of a text, and clips it to width.
func defuseLines(text string, width int) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(defuse(clip(strings.TrimSuffix(line, "\n"), width)) + "\n")
	}
	return b.String()
}

// codeSpan returns the start of any text as code within a line.
func codeSpan(text string, width int) string {
	return "`" + strings.ReplaceAll(defuse(clip(text, width)), "`", "'") + "`"
}

// inertSentence returns a sentence that may hold an address from the cloud: in bold if it is plain, and otherwise as code.
func inertSentence(sentence string, width int) string {
	if sentence == "" || plainWords.MatchString(sentence) {
		return strong(clip(sentence, width))
	}
	return codeSpan(sentence, width)
}
