// Osgitops keeps an OpenStack project as the manifests in a Git repository say.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/osgitops/osgitops/internal/cli"
)

// A release sets these with -ldflags "-X main.version=… -X main.commit=…".
var version, commit string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	app := cli.App{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv, Environ: os.Environ(), Version: version, Commit: commit}
	os.Exit(app.Run(ctx, os.Args[1:]))
}
