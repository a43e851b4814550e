package rawjson

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzItAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [ 1 , "]\"" , { } ] , "\u00e9\"" : null , "n":-1.5e3,"t":true } `, "\n[ {\"a\":\"}\"} , [], false ,0 ]", `"a\n\ud83d\ude00é"`, `{}`, `[]`, `7`, `null`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var whole any
		if json.Unmarshal(data, &whole) != nil || !utf8.Valid(data) {
			return
		}
		var object map[string]json.RawMessage
		var array []json.RawMessage
		_, _ = json.Unmarshal(data, &object), json.Unmarshal(data, &array)
		require.Equal(t, object, Object(data))
		require.Equal(t, array, Array(data))
		if text, ok := Text(data); ok {
			require.Equal(t, whole, text)
		}
	})
}
