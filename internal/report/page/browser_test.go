//go:build lab

package page_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// chromium is the one browser that all tests share. It is nil if none is installed.
var chromium context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		m.Run()
		return
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// No name resolves, so the browser reaches only the tests' servers.
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	m.Run()
}

// tab is one test's tab of the browser.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu sync.Mutex
	// complaints are the page's exceptions, and what the browser logged, such as a breach of the content policy.
	complaints []string
}

// newTab opens a tab. The test fails if the page complains of anything but a server that has stopped.
func newTab(t *testing.T) *tab {
	if chromium == nil {
		t.Skip("chromium is not installed")
	}
	require.NoError(t, chromedp.Do(chromium)) // the first call starts it
	ctx, closeTab := chromedp.NewContext(chromium)
	b := &tab{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.complaints = append(b.complaints, message.Text)
			b.mu.Unlock()
		}
	}()
	t.Cleanup(func() {
		closeTab()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, complaint := range b.complaints {
			require.Regexp(t, "^Failed to load resource: ", complaint)
		}
	})
	return b
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b *tab) open(url string) {
	b.t.Helper()
	b.look(1200, "light")
	run(b, chromedp.Navigate(url))
}

// look sets the width of the window and the colour scheme.
func (b *tab) look(width int64, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
	run(b, chromedp.EmulateViewport(width, 800))
}

func (b *tab) eval(expression string) any {
	b.t.Helper()
	return run(b, chromedp.Evaluate[any](expression, chromedp.EvalAwaitPromise))
}

// text is what a reader sees of the first element that matches, or "".
func (b *tab) text(selector string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector)))
}

// click scrolls to an element, and clicks it with the mouse.
func (b *tab) click(selector string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

// refresh has the page ask at once, and not when its timer next fires. An answer that was on its way may be older than the call.
func (b *tab) refresh() {
	b.t.Helper()
	b.eval("refresh().then(refresh)")
}

// await refreshes the page until an element's text matches a pattern.
func (b *tab) await(selector, pattern string) {
	b.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); !wanted.MatchString(b.text(selector)); time.Sleep(50 * time.Millisecond) {
		require.True(b.t, time.Now().Before(deadline), "%s never matched %s; the page says:\n%s", selector, pattern, b.text("body"))
		b.eval("refresh()")
	}
}

// filter types a text over what the filter has, and returns the rows that can then be seen.
func (b *tab) filter(text string) []string {
	b.t.Helper()
	b.eval("filter.focus(); filter.select()")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
	return b.rows()
}

// rows returns the keys of the rows that can be seen, from top to bottom.
func (b *tab) rows() []string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[[]string](
		`Array.from(document.querySelectorAll("#rows details")).filter((row) => row.checkVisibility()).map((row) => row.dataset.key)`))
}

func rowOf(key string) string { return fmt.Sprintf("#rows details[data-key=%q]", key) }

// photograph saves the whole page into the folder that SCREENSHOTS names, if it is set.
func (b *tab) photograph(name string) {
	b.t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
	}
}
