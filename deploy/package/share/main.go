// Share writes the packages' man pages and shell completions into a folder. It is a program of its own so that osgitops carries
// no Markdown converter, and so that a package for another architecture needs no run of its binary.
package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/osgitops/osgitops/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: share FOLDER")
	}
	if err := errors.Join(writeManPages(filepath.Join(os.Args[1], "man")), writeCompletions(os.Args[1])); err != nil {
		log.Fatal(err)
	}
}

func writeManPages(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root := (&cli.App{Getenv: os.Getenv}).Root()
	keepAsText(root)
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "osgitops", Manual: "osgitops manual"}, folder)
}

// keepAsText escapes the help, which the generator reads as Markdown: OS_* would begin an emphasis.
func keepAsText(c *cobra.Command) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`).Replace
	c.Short, c.Long = escape(c.Short), escape(c.Long)
	c.Flags().VisitAll(func(f *pflag.Flag) { f.Usage = escape(f.Usage) })
	for _, sub := range c.Commands() {
		keepAsText(sub)
	}
}

func writeCompletions(folder string) error {
	for _, shell := range []string{"bash", "fish", "zsh"} {
		var script, complaint bytes.Buffer
		app := cli.App{Out: &script, Err: &complaint, Getenv: os.Getenv}
		if app.Run(context.Background(), []string{"completion", shell}) != 0 {
			return errors.New(complaint.String())
		}
		if err := os.WriteFile(filepath.Join(folder, shell), script.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
