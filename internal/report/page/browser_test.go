//go:build lab

package page_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// browser is one tab of a headless Chromium, driven through the DevTools protocol on a pipe.
type browser struct {
	t       *testing.T
	in, out *os.File
	replies *bufio.Reader
	session string
	calls   int
	// complaints are the page's exceptions, and what the browser logged, such as a breach of the content policy.
	complaints []string
}

type fields = map[string]any

func startBrowser(t *testing.T) *browser {
	theirIn, in, err := os.Pipe()
	require.NoError(t, err)
	out, theirOut, err := os.Pipe()
	require.NoError(t, err)
	profile, err := os.MkdirTemp("", "chromium")
	require.NoError(t, err)
	// Containers lack what the sandbox needs. No name resolves, so the browser reaches only the test's server.
	cmd := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars", "--remote-debugging-pipe",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+profile)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	require.NoError(t, cmd.Start())
	_, _ = theirIn.Close(), theirOut.Close()
	t.Cleanup(func() {
		_, _ = in.Close(), out.Close() // it quits when its pipe closes
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), os.RemoveAll(profile)
	})

	b := &browser{t: t, in: in, out: out, replies: bufio.NewReader(out)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", nil, nil)
	b.call("Log.enable", nil, nil)
	return b
}

func (b *browser) call(method string, params fields, result any) {
	b.t.Helper()
	b.calls++
	request := fields{"id": b.calls, "method": method}
	if params != nil {
		request["params"] = params
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	message, _ := json.Marshal(request)
	_, err := b.in.Write(append(message, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.out.SetReadDeadline(time.Now().Add(2*time.Minute)))
	for {
		message, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err)
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		require.NoError(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		if reply.Method == "Runtime.exceptionThrown" || reply.Method == "Log.entryAdded" {
			b.complaints = append(b.complaints, string(reply.Params))
		}
		if reply.ID == b.calls {
			require.Empty(b.t, string(reply.Error), method)
			if result != nil {
				require.NoError(b.t, json.Unmarshal(reply.Result, result))
			}
			return
		}
	}
}

func (b *browser) eval(expression string) any {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", fields{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	require.Empty(b.t, string(reply.ExceptionDetails), expression)
	return reply.Result.Value
}

func (b *browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); b.eval("!!("+condition+")") != true; time.Sleep(50 * time.Millisecond) {
		require.True(b.t, time.Now().Before(deadline), "never: %s; the browser said: %s", condition, strings.Join(b.complaints, "\n"))
	}
}

func (b *browser) open(url string, width int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
	b.eval("window.stale = true")
	b.call("Page.navigate", fields{"url": url}, nil)
	b.await(`!window.stale && document.readyState === "complete" && document.getElementById("filter")?.hidden === false`)
}

// photograph saves the whole page into the folder that SCREENSHOTS names, if it is set.
func (b *browser) photograph(name string) {
	b.t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		var picture struct{ Data []byte }
		clip := fields{"x": 0, "y": 0, "scale": 1, "width": b.eval("innerWidth"), "height": b.eval("document.documentElement.scrollHeight")}
		b.call("Page.captureScreenshot", fields{"captureBeyondViewport": true, "clip": clip}, &picture)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture.Data, 0o600))
	}
}
