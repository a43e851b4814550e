package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// The terminal's codes for styles.
const (
	plain   = "0"
	bold    = "1"
	dim     = "2"
	red     = "31"
	green   = "32"
	yellow  = "33"
	heading = "1;36"
)

// narrator prints the tour.
type narrator struct {
	Options
	chapters int
}

func (n *narrator) print(indent, style, text string) {
	text = report.Line(text)
	if n.Colour {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	_, _ = fmt.Fprintln(n.Out, strings.TrimRight(indent+text, " "))
}

func (n *narrator) blank() { n.print("", plain, "") }

func (n *narrator) heading(title string) {
	n.blank()
	n.print("", heading, title)
}

func (n *narrator) chapter(ctx context.Context, title string) {
	n.chapters++
	if n.chapters > 1 {
		select {
		case <-ctx.Done():
		case <-time.After(n.Pause):
		}
	}
	n.heading(fmt.Sprintf("%d. %s", n.chapters, title))
}

func (n *narrator) say(format string, args ...any) {
	n.print("   ", plain, fmt.Sprintf(format, args...))
}

// command shows what a person would type.
func (n *narrator) command(format string, args ...any) {
	n.print("   ", bold, "$ "+fmt.Sprintf(format, args...))
}

// quote shows a file, with the steps of a plan in their colours.
func (n *narrator) quote(text string) {
	styles := map[string]string{"+": green, "~": yellow, "-": red, "±": red, "!": red}
	for line := range strings.Lines(text) {
		sign, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		style, isStep := styles[sign]
		if !isStep {
			style = dim
		}
		n.print("   │ ", style, strings.TrimRight(line, "\n"))
	}
}

// commit shows a commit of the status branch.
func (n *narrator) commit(message string) {
	paragraphs := strings.Split(strings.TrimSpace(message), "\n\n")
	n.blank()
	n.print("   ● ", bold, paragraphs[0])
	for _, paragraph := range paragraphs[1:] {
		if !strings.HasPrefix(paragraph, "At revision ") {
			n.quote(paragraph)
		}
	}
	n.blank()
}

// verify says something only if it holds, and is an error otherwise.
func (n *narrator) verify(holds bool, format string, args ...any) error {
	if !holds {
		return fmt.Errorf("it is not so that "+format, args...)
	}
	n.print("   ", green, "✓ "+fmt.Sprintf(format, args...))
	return nil
}
