package textfile

import (
	"bytes"
	"regexp"
	"strconv"
)

// Slip looks near the line of a YAML parser's error for what pasting leaves in a file, which the parser's own words do not
// name. It returns the slip's line and a message that quotes nothing, or else the error's line, which is 0 if it has none.
func Slip(text []byte, err error) (line int, message string) {
	if found := regexp.MustCompile(`^yaml: line (\d+):`).FindStringSubmatch(err.Error()); found != nil {
		line, _ = strconv.Atoi(found[1])
	}
	number := 0
	for content := range bytes.Lines(text) {
		number++
		near, indented := number >= line-1 && number <= line+2, bytes.TrimLeft(content, " ")
		switch {
		case bytes.HasPrefix(content, []byte("<<<<<<< ")):
			return number, "the file holds the marks of a merge conflict; resolve it"
		case bytes.HasPrefix(content, []byte("```")):
			return number, "the line is a Markdown code fence; remove it"
		case near && (bytes.HasPrefix(indented, []byte("\t")) || bytes.HasPrefix(indented, []byte("\u00a0"))):
			return number, "the line is indented with a tab or a no-break space; YAML needs plain spaces"
		case near && bytes.Contains(content, []byte(":\u00a0")):
			return number, "a colon is followed by a no-break space; YAML needs a plain one"
		}
	}
	return line, ""
}
