// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Decode returns data as UTF-8 with no byte-order mark and with LF line ends.
// It reads UTF-8 and UTF-16. Other encodings cannot be told apart, so they are refused.
func Decode(data []byte) ([]byte, error) {
	if from := utf16Of(data); from != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("the file is UTF-16 and cut short; save it again as UTF-8")
		}
		var err error
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("the file is damaged UTF-16 (%w); save it again as UTF-8", err)
		}
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return data, nil
}

// utf16Of recognises UTF-16 by its mark, or by the zero half of a first ASCII character.
func utf16Of(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
