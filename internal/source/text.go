package source

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/osgitops/osgitops/internal/textfile"
)

// readText reads a file of tokens, keys or certificates as an editor may have saved it: with a byte-order mark, with CRLF line
// ends, or in UTF-16. A file in an 8-bit encoding is returned as it is, since a comment in Latin-1 does no harm to a key.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(raw)
	switch {
	case err == nil:
		return text, nil
	case bytes.IndexByte(raw, 0) < 0:
		return bytes.TrimPrefix(raw, []byte("\ufeff")), nil
	default:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
}

// oneLine makes text from elsewhere fit for a log or a terminal.
func oneLine(text string) string {
	const maxLength = 500
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r == ' ' || unicode.IsControl(r)
	}), " "))
	if len(runes) > maxLength {
		return string(runes[:maxLength]) + "…"
	}
	return string(runes)
}
