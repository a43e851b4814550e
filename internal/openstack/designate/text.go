package designate

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A TXT value travels as quoted strings of limited length, which its readers join. A spec holds the joined text, so that it does
// not matter where a value was split. Only what a plain text cannot stand for stays in quotes, and is sent as it is.

// maxQuoted is the longest string that Designate takes. It counts the quotes and the backslashes too.
const maxQuoted = 255

var (
	quotedString  = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)
	quotedStrings = regexp.MustCompile(`^` + quotedString.String() + `(?:\s*` + quotedString.String() + `)*$`)
	escape        = regexp.MustCompile(`\\([01]\d\d|2[0-4]\d|25[0-5]|.)`)
)

func isText(recordType string) bool { return recordType == "TXT" || recordType == "SPF" }

func canonicalText(value string) (string, error) {
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("it has a line break or another control character; write it on one line")
	case value == "":
		return "", errors.New("it is empty; give it a text, or remove it")
	}
	sent := quoteText(value)
	pieces := quotedString.FindAllStringSubmatch(sent, -1)
	switch refused := len(pieces) > 1 && utf8.RuneCountInString(sent) <= maxQuoted; {
	case refused && sent == value:
		return "", errors.New("it has several strings, which Designate takes only in a value of over 255 characters; write one text")
	case refused:
		return "", errors.New("it has too many bytes for one string, and too few characters for Designate to take two; shorten it")
	}
	var joined strings.Builder
	for _, piece := range pieces {
		joined.WriteString(escape.ReplaceAllStringFunc(piece[1], unescape))
	}
	text := joined.String()
	if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || quotedStrings.MatchString(text) {
		return sent, nil
	}
	return text, nil
}

// unescape reads a backslash with the character after it, or with the three digits of a byte.
func unescape(sequence string) string {
	code, err := strconv.ParseUint(sequence[1:], 10, 8)
	if err != nil || len(sequence) != len(`\000`) {
		return sequence[1:]
	}
	return string([]byte{byte(code)})
}

// quoteText returns a spec's text as Designate wants it.
func quoteText(text string) string {
	if quotedStrings.MatchString(text) {
		return text
	}
	pieces := []string{""}
	for _, r := range text {
		character := string(r)
		if r == '"' || r == '\\' {
			character = `\` + character
		}
		// Designate counts characters and DNS counts bytes, so a length in bytes suits both.
		if len(pieces[len(pieces)-1])+len(character)+len(`""`) > maxQuoted {
			pieces = append(pieces, "")
		}
		pieces[len(pieces)-1] += character
	}
	return `"` + strings.Join(pieces, `" "`) + `"`
}
