package textfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryUsualEncodingReadsAsTheSameText(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":              "aé\n",
		"mark and CRLF":      "\ufeffaé\r\n",
		"CR":                 "aé\r",
		"UTF-16LE":           "\xff\xfea\x00\xe9\x00\r\x00\n\x00",
		"UTF-16BE":           "\xfe\xff\x00a\x00\xe9\x00\n",
		"UTF-16BE, unmarked": "\x00a\x00\xe9\x00\n",
		"UTF-16LE, unmarked": "a\x00\xe9\x00\n\x00",
	} {
		text, err := Decode([]byte(saved))
		require.NoError(t, err, name)
		require.Equal(t, "aé\n", string(text), name)
	}
}

func TestOtherEncodingsAreRefusedWithTheirLine(t *testing.T) {
	_, err := Decode([]byte("ok\ncaf\xe9\n"))
	require.ErrorContains(t, err, "line 2 is not UTF-8")
	_, err = Decode([]byte("\xff\xfea\x00b"))
	require.ErrorContains(t, err, "cut short")
}
