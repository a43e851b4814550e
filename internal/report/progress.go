package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	frameTime = 100 * time.Millisecond
	// maxLive is how many of the resources under way a terminal shows.
	maxLive = 8
)

// Progress shows a pass as it goes. What has ended gets a line that stays. On a terminal, what is under way is redrawn in
// place below those; elsewhere it gets a line when it starts. Its methods may be called from any goroutine.
type Progress struct {
	w                io.Writer
	terminal, colour bool
	// size returns the columns and rows of the terminal.
	size func() (int, int)

	mu           sync.Mutex
	jobs         map[*planner.Op]*job
	active       []*job
	ended, total int
	// lasting holds the lines that the next frame prints for good.
	lasting strings.Builder
	frame   int
	timer   *time.Timer
	// warned holds the warnings of rules so far. It is nil before the first plan, which has been shown with its own.
	warned map[string]bool
}

// job is the operations of one manifest or machine in one round.
type job struct {
	key           string
	words         wording
	left, running int
	began         time.Time
	failed        bool
}

// NewProgress returns a Progress that writes to w. Close it when the pass has ended.
func NewProgress(w io.Writer, terminal bool) *Progress {
	return &Progress{colour: terminal, w: w, terminal: terminal, size: func() (int, int) {
		if file, ok := w.(interface{ Fd() uintptr }); ok {
			if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns, rows
			}
		}
		return 80, 24
	}}
}

// Planned takes the plan of each round, before its events.
func (p *Progress) Planned(plan *planner.Plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warnOfRules(plan)
	all := foldStatuses(plan.Statuses)
	byUnit := map[resource.Key]*job{}
	unitsOf := map[resource.Key]resource.Key{}
	for _, s := range plan.Statuses {
		unitsOf[s.Key] = unitOf(s.Key, s.Path)
	}
	for _, s := range foldSteps(plan.Steps, all) {
		j := &job{key: s.Key(), words: s.words()}
		byUnit[resource.Key{Cloud: s.Cloud, Kind: s.Kind, Name: s.Name}] = j
		if s.Reason == planner.NeverComplete {
			j.words.doing += " the incomplete replacement for"
			j.words.done += " the incomplete replacement"
		} else if s.Undone {
			j.words = wording{"~", "putting back", "put back as it was", yellow}
		}
		if s.Partly {
			j.words.done += " in part"
		}
	}
	p.jobs = make(map[*planner.Op]*job, len(plan.Ops))
	p.active = nil
	p.total = p.ended
	for _, op := range plan.Ops {
		key, known := unitsOf[op.Key]
		if op.Step != nil {
			key = unitOf(op.Step.Key, op.Step.Path)
		} else if !known {
			key = op.Key
		}
		if byUnit[key] == nil {
			byUnit[key] = &job{key: key.String(), words: wording{"·", "waiting for", "ready", cyan}}
		}
		j := byUnit[key]
		p.jobs[op] = j
		j.left++
		if j.left == 1 {
			p.total++
		}
	}
}

// Observe takes the executor's events.
func (p *Progress) Observe(e executor.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	j := p.jobs[e.Op]
	t := &text{colour: p.colour}
	if j == nil {
		return
	}
	switch e.Phase {
	case executor.Started:
		j.running++
		if j.running == 1 {
			p.active = append(p.active, j)
		}
		if j.began.IsZero() {
			j.began = time.Now()
			if !p.terminal {
				t.heading(dim, " ", j.key, strings.TrimSuffix(j.words.doing, " for"))
			}
		}
	case executor.Done:
		j.left--
		if j.left == 0 {
			p.ended++
			t.heading(j.words.colour, j.words.sign, j.key, j.words.done+t.paint(dim, " in "+elapsed(j.began)))
		}
	case executor.Failed:
		if !j.failed {
			j.failed = true
			p.ended++
		}
		t.heading(red, "!", j.key, failure(t, j, e))
	case executor.Retrying, executor.Searching:
		t.heading(dim, " ", j.key, t.paint(yellow, Line(j.partOf(e)+delayNote(e))))
	}
	if e.Phase == executor.Done || e.Phase == executor.Failed {
		j.running--
		if j.running == 0 {
			p.active = slices.DeleteFunc(p.active, func(other *job) bool { return other == j })
		}
	}
	p.print(t)
}

// print writes lines that stay.
func (p *Progress) print(t *text) {
	if !p.terminal {
		_, _ = io.WriteString(p.w, t.String())
		return
	}
	p.lasting.WriteString(t.String())
	if p.timer == nil {
		p.timer = time.AfterFunc(frameTime, p.tick)
	}
}

func failure(t *text, j *job, e executor.Event) string {
	word := t.paint(red, "failed:")
	if class := resource.ClassOf(e.Err); class == resource.Waiting {
		word = t.paint(cyan, "waiting:")
	} else if class == resource.Waived {
		word = t.paint(yellow, "warning:")
	}
	return word + " " + Line(j.partOf(e)+fmt.Sprint(e.Err))
}

// partOf names the part that an event is about, as in "Port/web-0: ". It is empty for the job's own resource.
func (j *job) partOf(e executor.Event) string {
	step := e.Op.Step
	if step == nil || step.Key.String() == j.key {
		return ""
	}
	return label(step.Key, step.Part, step.Summary) + ": "
}

func elapsed(since time.Time) string {
	if d := time.Since(since); d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", time.Since(since).Seconds())
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.draw(p.live())
		p.timer.Reset(frameTime)
	}
}

// Close writes what is left, and erases what was under way.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
		p.draw(nil)
	}
}

// live returns lines that fit the terminal, as one that wrapped or scrolled away could not be erased.
func (p *Progress) live() (lines []string) {
	columns, rows := p.size()
	// One row is for the cursor, one for the totals, and one for the end of the last line.
	room := rows - 3
	if room < 0 {
		return nil
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	p.frame++
	for _, j := range p.active[:min(len(p.active), maxLive, room)] {
		before := fmt.Sprintf("%c %s ", spinner[p.frame%len(spinner)], j.words.doing)
		key := []rune(Line(j.key))
		after := ", " + elapsed(j.began)
		// Machines of one group differ only at the end of their names.
		if width := max(columns-1-utf8.RuneCountInString(before+after), 2); len(key) > width {
			key = append([]rune("…"), key[len(key)-width+1:]...)
		}
		lines = append(lines, before+string(key)+after)
	}
	const width = 20
	filled := width * p.ended / max(p.total, 1)
	lines = append(lines, fmt.Sprintf("%d of %d done, %d under way  %s%s", p.ended, p.total, len(p.active), strings.Repeat("━", filled), strings.Repeat("┄", width-filled)))
	for i := range lines {
		lines[i] = clip(lines[i], columns-1)
	}
	return lines
}

// draw leaves the cursor on an empty line above the live ones. It stays there even if a narrowed window wraps them anew. If someone
// presses Enter, which moves it down, the next frame still erases them all.
func (p *Progress) draw(live []string) {
	var b strings.Builder
	// From the window's very corner, tmux would take the erasure for a cleared screen, and keep every frame in its history.
	b.WriteString("\r \x1b[J\r" + p.lasting.String())
	p.lasting.Reset()
	if len(live) > 0 {
		// Wrapping is off meanwhile: a terminal may draw a character twice as wide as others, or be narrower than it says.
		fmt.Fprintf(&b, "\x1b[?7l\n%s\n\x1b[?7h\x1b[%dA", strings.Join(live, "\n"), len(live)+1)
	}
	_, _ = io.WriteString(p.w, b.String())
}
