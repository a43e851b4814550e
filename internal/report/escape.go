package report

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// invisible reports whether a character could move the cursor, end a line or reorder what is around it.
func invisible(r rune) bool {
	return r < ' ' || r >= 0x7f && (unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) || r == 0xfffe || r == 0xffff)
}

// Line returns any text as one line that is safe on a terminal: what is invisible is spelled out, as in \n or \x1b.
func Line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, invisible) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if invisible(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// clip shortens a text to at most width characters.
func clip(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return string([]rune(text)[:max(width-1, 0)]) + "…"
}

// encodeJSON returns indented JSON that is safe on a terminal, and is YAML too.
func encodeJSON(value any) []byte {
	plain, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		panic(err) // facts and changes hold only what JSON and YAML gave
	}
	var b bytes.Buffer
	b.Grow(len(plain) + 1)
	for _, r := range string(plain) {
		if r != '\n' && r <= 0xffff && invisible(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return append(b.Bytes(), '\n')
}

// maxFileName leaves room for an extension within the 255 bytes that file systems allow.
const maxFileName = 200

// fileName returns a name for one file or folder. Different texts give different names, and none is special to Git.
func fileName(text string) string {
	var b strings.Builder
	for i := range len(text) {
		switch c := text[i]; {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c >= '0' && c <= '9', c == '-', c == '_', c == '.' && i > 0 && i < len(text)-1:
			b.WriteByte(c)
		default:
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	switch name := b.String(); {
	case name == "":
		return "%"
	case len(name) > maxFileName:
		return fmt.Sprintf("%s+%x", name[:maxFileName-65], sha256.Sum256([]byte(text)))
	default:
		return name
	}
}

// volatile matches what differs between two tries that fail alike: a request's ID, and the local end of a connection.
var volatile = regexp.MustCompile(`, req-[\w-]+|\breq-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\S+:\d+->`)

func stripVolatile(message string) string {
	if !strings.Contains(message, "req-") && !strings.Contains(message, "->") {
		return message
	}
	return volatile.ReplaceAllString(message, "")
}

// Short abbreviates a revision.
func Short(revision string) string {
	if len(revision) >= 40 {
		return Line(revision[:7])
	}
	return Line(revision)
}
