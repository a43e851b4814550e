package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// styled reports whether the output may have colours and redrawn lines.
func (a *App) styled() bool {
	return isTerminal(a.Out) && a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb"
}

// notef tells the user something beside a command's output.
func (a *App) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Err, report.Line(fmt.Sprintf(format, args...)))
}

// printError prints an error. Problems in manifests start with their place, as editors expect.
func (a *App) printError(err error) {
	if problems := resource.Problems(nil); errors.As(err, &problems) {
		for _, p := range problems {
			a.notef("%v", p)
		}
		return
	}
	prefix := "osgitops: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		a.notef("%s%s", prefix, strings.ReplaceAll(line, "\t", "  "))
		prefix = ""
	}
}

func (a *App) print(output []byte) error {
	_, err := a.Out.Write(output)
	return err
}

// ask returns nil if a person answers yes.
func (a *App) ask(ctx context.Context, question string) error {
	const how = "nothing was changed; pass --yes to go on without being asked"
	_, _ = fmt.Fprintf(a.Err, "%s Type yes to go on: ", report.Line(question))
	answered := make(chan error, 1)
	go func() {
		answer, err := bufio.NewReader(a.In).ReadString('\n')
		if err != nil || !isTerminal(a.In) {
			_, _ = fmt.Fprintln(a.Err) // nothing has echoed the end of the line
		}
		switch {
		case err != nil && answer == "":
			answered <- errors.New("no answer came, so " + how)
		case !slices.Contains([]string{"yes", "y"}, strings.ToLower(strings.TrimSpace(answer))):
			answered <- errors.New("the answer was not yes, so nothing was changed")
		default:
			answered <- nil
		}
	}()
	select {
	case <-ctx.Done():
		_, _ = fmt.Fprintln(a.Err)
		return fmt.Errorf("%w; nothing was changed", errInterrupted)
	case err := <-answered:
		return err
	}
}

// choice is a flag that takes one of a few words.
type choice struct {
	chosen string
	words  []string
}

// outputFlag adds --output, whose default is the first format.
func outputFlag(c *cobra.Command, formats ...string) *choice {
	output := &choice{formats[0], formats}
	c.Flags().VarP(output, "output", "o", "the `FORMAT`: "+strings.Join(formats, ", "))
	_ = c.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return output
}

func (c *choice) String() string { return c.chosen }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(word string) error {
	c.chosen = word
	if !slices.Contains(c.words, word) {
		return errors.New("use one of " + strings.Join(c.words, ", "))
	}
	return nil
}
