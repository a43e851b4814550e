// Package textfile reads text as editors and shells save it. Every text file goes through Decode, so that a byte-order
// mark or a carriage return never becomes a part of a token, a key or a name.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const (
	byteOrderMark = "\ufeff"
	maxFileSize   = 8 << 20
)

// Decode returns data as UTF-8 with no byte-order mark and with LF line ends.
// It reads UTF-8 and UTF-16. Other encodings cannot be told apart, so they are refused.
func Decode(data []byte) ([]byte, error) {
	if from := detectUTF16(data); from != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("the file is UTF-16 and cut short; save it again as UTF-8")
		}
		var err error
		if data, err = from.NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("the file is damaged UTF-16 (%w); save it again as UTF-8", err)
		}
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return data, nil
}

// detectUTF16 recognises UTF-16 by its byte-order mark. The manual also promises UTF-16 with no mark, which shows in the
// zero half of its first character. UTF-8 text has no zero byte, so it is never mistaken for that.
func detectUTF16(data []byte) encoding.Encoding {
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

// Read reads and decodes one of the operator's files, such as the settings or a token. Its errors name the file.
func Read(path string) ([]byte, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadKeys is Read for certificates, keys and tokens. The comments between those may be in any encoding, such as a CA's
// name in Latin-1. So a file that Decode refuses is left for its own parser to judge, unless it is damaged UTF-16.
func ReadKeys(path string) ([]byte, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(data)
	switch {
	case err == nil:
		return text, nil
	case detectUTF16(data) != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	default:
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
}

func readBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than 8 MiB, which is too large for settings or credentials; check the path", path)
	}
	return data, err
}

// TrimValue removes what a shell leaves in a variable that it took from a file saved on Windows. Sourcing an openrc with
// CRLF line ends leaves a carriage return after each value, and OS_TOKEN=$(cat token) keeps the file's byte-order mark.
func TrimValue(value string) string {
	// Of a UTF-16 file, $(cat) keeps the mark and drops the zero bytes, which leaves ASCII readable.
	for _, mark := range []string{byteOrderMark, "\xff\xfe", "\xfe\xff"} {
		value = strings.TrimPrefix(value, mark)
	}
	return strings.TrimRight(value, "\r")
}
