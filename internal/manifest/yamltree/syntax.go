package yamltree

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	syntaxError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// syntaxFault turns the library's message into one that says what to do.
func syntaxFault(err error, text []byte) *Fault {
	line, message := 1, err.Error()
	if parts := syntaxError.FindStringSubmatch(message); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		message = parts[2]
	}
	if name := unknownAnchor.FindStringSubmatch(message); name != nil {
		// The name stays out of the message, since it may be a password that starts with a star.
		return &Fault{
			Line:    lineAt(text, bytes.Index(text, []byte("*"+name[1]))),
			Message: "not valid YAML: an alias names no anchor above it; put a text that starts with * in quotes",
		}
	}
	if strings.HasPrefix(message, "exceeded max depth") {
		return tooDeep(max(line, 1), 0)
	}
	if hint := syntaxHint(text, line); hint != nil {
		return hint
	}
	if hint := unquotedExpression(text, line, message); hint != nil {
		return hint
	}
	// The parser, unlike the scanner, counts lines from 0.
	if line == 0 || strings.HasPrefix(message, "did not find expected") && !strings.Contains(message, "expected ':'") {
		line = min(line+1, lineAt(text, len(text)))
	}
	switch {
	case message == "control characters are not allowed":
		line = lineAt(text, bytes.IndexFunc(text, isControl))
	case strings.HasPrefix(message, "mapping values are not allowed"):
		message += "; check the indentation, and put a text that holds \": \" in quotes"
	case strings.HasPrefix(message, "did not find expected key"), strings.HasPrefix(message, "did not find expected '-'"):
		message += "; check the indentation from here on"
	case strings.HasPrefix(message, "found character that cannot start"):
		message += "; put a text that starts with @, % or ` in quotes"
	}
	return &Fault{Line: line, Message: "not valid YAML: " + message}
}

// syntaxHint looks for what pasting leaves in a file, which the library's messages do not name. It returns nil if it finds nothing.
func syntaxHint(text []byte, errorLine int) *Fault {
	number := 0
	for content := range bytes.Lines(text) {
		number++
		near := number >= errorLine-1 && number <= errorLine+2
		indented := bytes.TrimLeft(content, " ")
		switch {
		case bytes.HasPrefix(content, []byte("<<<<<<< ")):
			return &Fault{Line: number, Message: "the file holds the marks of a merge conflict; resolve it"}
		case bytes.HasPrefix(content, []byte("```")):
			return &Fault{Line: number, Message: "the line is a Markdown code fence; remove it"}
		case near && (bytes.HasPrefix(indented, []byte("\t")) || bytes.HasPrefix(indented, []byte("\u00a0"))):
			return &Fault{Line: number, Message: "the line is indented with a tab or a no-break space; YAML needs plain spaces"}
		case near && bytes.Contains(content, []byte(":\u00a0")):
			return &Fault{Line: number, Message: "a colon is followed by a no-break space; YAML needs a plain one"}
		}
	}
	return nil
}

// bareExpression matches a line up to an expression that is in no quotes. Texts in quotes before it are passed over.
var bareExpression = regexp.MustCompile(`^(?:[^"'#]|"[^"]*"|'[^']*')*?\$\{\{`)

// unquotedExpression looks for an expression that YAML has taken for its own syntax: one inside braces or brackets, or one that
// holds ": ". The library names the line where the braces open, so the search goes on from there.
func unquotedExpression(text []byte, errorLine int, message string) *Fault {
	inFlow := strings.HasPrefix(message, "did not find expected ',' or")
	if !inFlow && !strings.HasPrefix(message, "mapping values are not allowed") {
		return nil
	}
	const flowLines = 20
	number := 0
	for content := range bytes.Lines(text) {
		number++
		before := bareExpression.Find(content)
		if before == nil || number < errorLine || !inFlow && number > max(errorLine, 1) || number > errorLine+flowLines {
			continue
		}
		if inFlow && !bytes.ContainsAny(before[:len(before)-len("{{")], "{[") && !bytes.HasSuffix(bytes.TrimSpace(content), []byte(",")) && number <= errorLine {
			continue
		}
		where := "inside {…} or […]"
		if !inFlow {
			where = `that holds ": "`
		}
		return &Fault{Line: number, Column: utf8.RuneCount(before) - len("{{"),
			Message: "not valid YAML: an expression " + where + ` needs quotes around its whole text, as in "${{ … }}"`}
	}
	return nil
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:max(offset, 0)], []byte("\n")) }

func isControl(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' || r >= 0x7f && r < 0xa0 && r != 0x85
}
