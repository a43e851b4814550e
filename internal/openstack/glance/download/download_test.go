package download

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/osgitops/osgitops/internal/resource"
)

const content = "a disk image"

func compressed(t *testing.T, format string) []byte {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch format {
	case "":
		return []byte(content)
	case "bz2": // Go has no writer for it.
		file, err := hex.DecodeString("425a68393141592653598b0747ec0000011180400026aa0800200022034f53420c988a17236c6e3c5dc914e142422c1d1fb0")
		require.NoError(t, err)
		return file
	case "gz":
		w = gzip.NewWriter(&out)
	case "xz":
		w, err = xz.NewWriter(&out)
		require.NoError(t, err)
	}
	_, err = io.WriteString(w, content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func serve(t *testing.T, handler http.HandlerFunc) URL {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return URL(server.URL)
}

func serveFile(t *testing.T, file []byte) URL {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file) })
}

func readAll(t *testing.T, s Source) (string, error) {
	t.Helper()
	stream, err := s.Open(t.Context())
	if err != nil {
		return "", err
	}
	defer func() { assert.NoError(t, stream.Close()) }()
	data, err := io.ReadAll(stream)
	return string(data), err
}

func sum(file []byte) string { return fmt.Sprintf("%x", sha256.Sum256(file)) }

func TestTheHashIsOfTheFileAsItIsServed(t *testing.T) {
	for _, format := range []string{"", "gz", "bz2", "xz"} {
		t.Run(format, func(t *testing.T) {
			file := compressed(t, format)
			source := Source{URL: serveFile(t, file), Decompress: format, Algorithm: "sha256", Hash: sum(file)}
			got, err := readAll(t, source)
			require.NoError(t, err)
			assert.Equal(t, content, got)

			source.Hash = sum([]byte("another file"))
			_, err = readAll(t, source)
			require.ErrorIs(t, err, ErrUnusable)
			assert.ErrorContains(t, err, "its sha256 hash is "+sum(file))
		})
	}
}

func TestAContentEncodingIsNotUndone(t *testing.T) {
	file := compressed(t, "gz")
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(file)
	})
	got, err := readAll(t, Source{URL: url, Decompress: "gz", Algorithm: "sha256", Hash: sum(file)})
	require.NoError(t, err)
	assert.Equal(t, content, got)
}

func TestAFileThatIsNotWhatItShouldBeIsUnusable(t *testing.T) {
	for _, format := range []string{"gz", "bz2", "xz"} {
		whole := compressed(t, format)
		for name, file := range map[string][]byte{"plain": []byte("<html>Sign in to go on</html>"), "cut short": whole[:len(whole)-5], "empty": nil} {
			_, err := readAll(t, Source{URL: serveFile(t, file), Decompress: format})
			assert.ErrorIs(t, err, ErrUnusable, "%s, as %s", name, format)
		}
	}
}

func TestADownloadThatBreaksOffIsTransient(t *testing.T) {
	for _, format := range []string{"", "gz", "bz2", "xz"} {
		file := compressed(t, format)
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(file)))
			_, _ = w.Write(file[:len(file)-4])
		})
		_, err := readAll(t, Source{URL: url, Decompress: format, Algorithm: "sha256", Hash: sum(file)})
		require.Error(t, err)
		assert.Equal(t, resource.Transient, resource.ClassOf(err), "%s: %v", format, err)
		assert.NotErrorIs(t, err, ErrUnusable)
	}
}

func TestErrorsHaveAClassAndShowNoCredentials(t *testing.T) {
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		}
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		class   resource.Class
	}{
		"404":                {http.NotFound, resource.Terminal},
		"503":                {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }, resource.Transient},
		"no reply":           {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, resource.Transient},
		"endless redirects":  {redirect("/again?token=hunter2"), resource.Terminal},
		"a broken redirect":  {redirect("/%zz?token=hunter2"), resource.Transient},
		"a redirect to file": {redirect("file:///disk.img?token=hunter2"), resource.Terminal},
	} {
		url := strings.Replace(string(serve(t, c.handler)), "//", "//me:hunter2@", 1) + "/disk.img?token=hunter2"
		_, err := readAll(t, Source{URL: URL(url)})
		require.ErrorContains(t, err, "/disk.img", name)
		assert.NotContains(t, err.Error(), "hunter2", name)
		assert.Equal(t, c.class, resource.ClassOf(err), name)
	}
}

func TestCredentialsReachTheirOwnHostAlone(t *testing.T) {
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.Header), "hunter2")
		assert.Empty(t, r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, content)
	})
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, "hunter2", password)
		assert.Equal(t, "token=hunter2", r.URL.RawQuery)
		http.Redirect(w, r, string(mirror), http.StatusFound)
	})
	got, err := readAll(t, Source{URL: URL(strings.Replace(string(origin), "//", "//me:hunter2@", 1) + "/?token=hunter2")})
	require.NoError(t, err)
	assert.Equal(t, content, got)
}

func TestAURLPrintsWithoutItsSecrets(t *testing.T) {
	url := URL("https://me:hunter2@example.org/disk.img?token=hunter2#hunter2")
	assert.Equal(t, "https://example.org/disk.img?(hidden)", url.String())
	encoded, err := json.Marshal(url)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%s %q %#v %v %s", url, url, url, URL("me:hunter2@%"), encoded), "hunter2")
}

// The rule is tested as functions: nothing here opens a connection.
func TestLinkLocalTargetsAreRefusedAsWrittenAfterARedirectAndOnceResolved(t *testing.T) {
	first := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://example.org/", nil)
	for host, refused := range map[string]bool{
		"169.254.169.254": true, "169.254.0.1": true, "[fe80::a9fe:a9fe]": true, "[fe80::1%25eth0]": true, "[::ffff:169.254.169.254]": true,
		"[64:ff9b::a9fe:a9fe]": true, "[fd00:ec2::254]": true, "100.100.100.200": true, "224.0.0.251": true,
		"169.253.255.255": false, "10.0.0.1": false, "127.0.0.1": false, "[2001:db8::1]": false,
	} {
		url := "http://" + host + "/disk.img"
		next := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		for _, err := range []error{
			URL(url).Check(), Source{}.checkRedirect(next, []*http.Request{first}), checkDial("tcp", strings.Replace(host, "%25", "%", 1)+":80", nil),
		} {
			if refused {
				assert.ErrorIs(t, err, errRefused, host)
			} else {
				assert.NoError(t, err, host)
			}
		}
	}
}

func TestARedirectFromHTTPSToHTTPNeedsAHash(t *testing.T) {
	before := []*http.Request{httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://example.org/", nil)}
	next := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://mirror.example.org/", nil)
	require.ErrorContains(t, Source{}.checkRedirect(next, before), "give the file's hash")
	assert.NoError(t, Source{Algorithm: "sha256"}.checkRedirect(next, before))
}

func TestALargeFileStreamsInLittleMemory(t *testing.T) {
	const size = 64 << 20
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		packed, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
		block := make([]byte, 1<<16)
		for range size / len(block) {
			_, _ = packed.Write(block)
		}
		_ = packed.Close()
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	stream, err := Source{URL: url, Decompress: "gz"}.Open(t.Context())
	require.NoError(t, err)
	n, err := io.Copy(io.Discard, stream)
	require.NoError(t, err)
	require.NoError(t, stream.Close())
	runtime.ReadMemStats(&after)
	assert.EqualValues(t, size, n)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/8))
}
