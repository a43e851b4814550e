package statestore

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAPatchGivesItsValueBack(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune(`{}}ab"ä`)))
	rapid.Check(t, func(t *rapid.T) {
		base := []byte(text.Draw(t, "base"))
		value := text.Draw(t, "value")
		stored, err := json.Marshal(patch{Base: "base", Spans: diff(base, []byte(value))})
		require.NoError(t, err)
		var p patch
		require.NoError(t, json.Unmarshal(stored, &p))
		made, err := p.apply(map[string][]byte{"base": base})
		require.NoError(t, err)
		require.Equal(t, value, string(made))
	})
}

func TestASmallChangeToALargeValueIsASmallPatch(t *testing.T) {
	var rows []map[string]any
	for i := range 2000 {
		rows = append(rows, map[string]any{"name": fmt.Sprint("web-", i), "state": map[string]string{"is": "synced"}})
	}
	base, err := json.Marshal(rows)
	require.NoError(t, err)
	rows[700]["state"] = "failed"
	value, err := json.Marshal(slices.Delete(rows, 1500, 1510))
	require.NoError(t, err)
	before := map[string][]byte{"status": base, "unfinished": []byte("null")}
	for _, name := range []string{"status", "unfinished"} {
		p, shorter := makePatch(name, value, before)
		require.True(t, shorter)
		require.Less(t, len(p.Spans), 10)
		made, err := p.apply(before)
		require.NoError(t, err)
		require.Equal(t, string(value), string(made))
	}
}

func TestAPatchThatDoesNotFitIsAnError(t *testing.T) {
	for _, s := range []span{{At: 3, Length: 2}, {At: 5}, {At: -1}, {Length: -1}} {
		_, err := patch{Base: "base", Spans: []span{s}}.apply(map[string][]byte{"base": []byte("null")})
		require.Error(t, err)
	}
}
