package resource

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// format1 holds markers as released versions wrote them. Every later version must read them so.
var format1 = map[string]Marker{
	"[osgitops/1 o=prod k=Network/web d=47DEQpj8]": {Version: 1, Owner: "prod", Key: Key{Kind: "Network", Name: "web"}, Digest: "47DEQpj8"},
	"[osgitops/1 o=a.b k=Volume/app-0-root p=MachineGroup:3,Machine:5 f=kpax d=AAAAAAAA w=abcABCDEFxyz012345 l=aaaaabbbbb g=pool s=Zm9vY]": {
		Version: 1, Owner: "a.b", Key: Key{Kind: "Volume", Name: "app-0-root"}, Path: []Key{{Kind: "MachineGroup", Name: "app"}, {Kind: "Machine", Name: "app-0"}},
		Flags: Flags{Keep: true, Protect: true, Adopted: true, Disposable: true}, Digest: "AAAAAAAA",
		WriteOnlyHashes: map[string]string{"abc": "ABCDEF", "xyz": "012345"},
		Lookups:         map[string]string{"aaaaa": "bbbbb"}, Group: "pool", Stamp: "Zm9vY",
	},
}

func TestMarkersOfFormat1ReadAndWriteAsReleased(t *testing.T) {
	for text, want := range format1 {
		rest, got := Unmark("A [bracket] of the user's " + text)
		require.Equal(t, "A [bracket] of the user's", rest)
		require.Equal(t, &want, got)
		require.Equal(t, text, want.String())
	}
}

func TestTextAddedAfterAMarkerDoesNotHideIt(t *testing.T) {
	rest, m := Unmark("before [osgitops/1 o=prod k=Network/web] after")
	require.Equal(t, "before after", rest)
	require.Equal(t, "prod", m.Owner)
}

func TestADamagedMarkerIsOnlyText(t *testing.T) {
	for _, text := range []string{
		"[osgitops/1 o=prod k=Network/web", "[osgitops/x o=prod k=Network/web]", "[osgitops/1 k=Network/web]", "[osgitops/1 o=prod]",
		"[osgitops/1 o=prod k=Network/web p=Machine:9]", "[osgitops/1 o=prod k=Network/web p=Machine:-1]", "[osgitops/1 o=prod k=Network/web w=short]",
	} {
		rest, m := Unmark(text)
		require.Nil(t, m, text)
		require.Equal(t, text, rest)
	}
}

func TestOfANewerMarkerOnlyTheOwnerIsRead(t *testing.T) {
	_, m := Unmark("[osgitops/2 o=prod k=whatever z=1]")
	require.Equal(t, &Marker{Version: 2, Owner: "prod"}, m)
}

func TestOwnersAreShortAndSafeInBranchNames(t *testing.T) {
	require.NoError(t, CheckOwner("prod-eu_1.a"))
	for _, owner := range []string{"", "a b", "a]", "a..b", ".a", "a/b", strings.Repeat("a", 33)} {
		require.Error(t, CheckOwner(owner), owner)
	}
}

func FuzzMarker(f *testing.F) {
	for text := range format1 {
		f.Add("description " + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, m := Unmark(text)
		if m == nil || m.Version > MarkerVersion {
			return
		}
		rest, again := Unmark(Mark("text", m))
		require.Equal(t, "text", rest)
		require.Equal(t, m, again)
	})
}
