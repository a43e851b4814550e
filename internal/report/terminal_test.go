package report

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
)

// terminal wraps, scrolls and erases as a real one does, for the sequences that Progress sends. Its lines include the history.
type terminal struct {
	columns, rows int
	// wide says that every character beyond ASCII takes two columns, as many do in East Asian terminals.
	wide bool

	mu          sync.Mutex
	lines       [][]rune
	row, column int
	unwrapped   bool
}

var sequence = regexp.MustCompile(`(?s)\x1b\[(\??\d*)([A-Za-z])|.`)

func (t *terminal) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.moveDown(0)
	for _, m := range sequence.FindAllStringSubmatch(string(output), -1) {
		switch {
		case m[0] == "\r":
			t.column = 0
		case m[0] == "\n":
			t.moveDown(1)
			t.column = 0
		case m[2] == "":
			t.put([]rune(m[0])[0])
		case m[1] == "?7":
			t.unwrapped = m[2] == "l"
		case m[2] == "A":
			up, _ := strconv.Atoi(m[1])
			t.row = max(t.row-up, len(t.lines)-t.rows, 0)
		case m[2] == "J":
			t.lines[t.row] = t.lines[t.row][:min(t.column, len(t.lines[t.row]))]
			clear(t.lines[t.row+1:])
		case m[2] != "m":
			panic("the terminal does not know " + strconv.Quote(m[0]))
		}
	}
	return len(output), nil
}

func (t *terminal) moveDown(n int) {
	t.row += n
	if t.row == len(t.lines) {
		t.lines = append(t.lines, nil)
	}
}

func (t *terminal) put(r rune) {
	cells := []rune{r}
	if t.wide && r > 0x7f {
		cells = append(cells, 0)
	}
	if t.column+len(cells) > t.columns {
		if t.unwrapped {
			return
		}
		t.moveDown(1)
		t.column = 0
	}
	t.lines[t.row] = append(t.lines[t.row][:min(t.column, len(t.lines[t.row]))], cells...)
	t.column += len(cells)
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := mapped(t.lines, func(line []rune) string { return strings.ReplaceAll(string(line), "\x00", "") })
	return strings.TrimRight(strings.Join(lines, "\n"), " \n")
}

func nextFrame() {
	time.Sleep(frameTime)
	synctest.Wait()
}

func TestLiveProgressLeavesOnlyWhatEnded(t *testing.T) {
	for name, c := range map[string]struct {
		screen *terminal
		// told is the width that the terminal reports, and typed is what it echoes between two frames.
		told  int
		typed string
	}{
		"plain":                 {&terminal{columns: 80, rows: 24}, 80, ""},
		"Enter is pressed":      {&terminal{columns: 80, rows: 24}, 80, "yes\n"},
		"narrow":                {&terminal{columns: 12, rows: 6}, 12, "\n"},
		"wide characters":       {&terminal{columns: 50, rows: 24, wide: true}, 50, ""},
		"narrower than it says": {&terminal{columns: 20, rows: 24}, 80, ""},
		"three rows":            {&terminal{columns: 80, rows: 3}, 80, "\n"},
		"one row":               {&terminal{columns: 80, rows: 1}, 80, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, plan := NewProgress(c.screen, true), machines(12)
				p.size = func() (int, int) { return c.told, c.screen.rows }
				p.Planned(plan)
				for _, op := range plan.Ops {
					p.Observe(executor.Event{Op: op, Phase: executor.Started})
				}
				for _, op := range plan.Ops[1:] {
					nextFrame()
					_, _ = fmt.Fprint(c.screen, c.typed)
					p.Observe(executor.Event{Op: op, Phase: executor.Done})
				}
				p.Observe(executor.Event{Op: plan.Ops[0], Phase: executor.Failed, Err: errors.New("配额不足")})
				p.Close()
				left := strings.NewReplacer("\n", "", " ", "", "yes", "").Replace(c.screen.text())
				require.Regexp(t, `^(\+Machine/web-\d+createdin[\d.]+s){11}!Machine/web-0failed:Port/web-0:配额不足$`, left)
				require.False(t, c.screen.unwrapped)
			})
		})
	}
}

func TestLiveProgressFitsASmallWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		screen := &terminal{columns: 24, rows: 6}
		p, plan := NewProgress(screen, true), machines(1000)
		p.size = func() (int, int) { return screen.columns, screen.rows }
		p.Planned(plan)
		for _, op := range plan.Ops {
			p.Observe(executor.Event{Op: op, Phase: executor.Started})
		}
		nextFrame()
		require.Regexp(t, `^ \n(. creating …web-\d, 0.1s\n){3}0 of 1000 done, .*…$`, screen.text())
		_, _ = fmt.Fprint(screen, "\n\n\n\nwhat a narrower window wrapped\x1b[5A")
		p.Close()
		require.Empty(t, screen.text())
	})
}
