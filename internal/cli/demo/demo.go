// Package demo gives a tour: the real daemon runs against the simulator and a temporary repository, and all that the tour says
// is first checked in the simulator. It uses only loopback and its own folder, and reads no setting or credential of the user's.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
)

const (
	owner = "demo"
	// cloudName is one that no secure.yaml on the host has an entry for.
	cloudName = "osgitops-demo"
)

// Options say how to give the tour.
type Options struct {
	Out    io.Writer
	Colour bool
	// Pause is the reader's time before each chapter.
	Pause time.Duration
	// Stay keeps everything running after the tour, until the context ends.
	Stay    bool
	Version string
}

// environment is the simulated cloud, the repository and the settings that the tour uses.
type environment struct {
	narrator
	cloud    *simulator.Cloud
	remote   *remote
	settings *config.Settings
	log      string
	// writes counts those that the daemon has sent, and passes those that it has ended.
	writes, passes atomic.Int64
}

// Run gives the tour, and leaves nothing behind. It fails if the simulator does not bear out a claim.
func Run(ctx context.Context, o Options) error {
	dir, err := os.MkdirTemp("", "osgitops-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	s := &environment{narrator: narrator{Options: o}, log: filepath.Join(dir, "daemon.log")}
	s.cloud = simulator.New(simulator.Options{BootTime: 400 * time.Millisecond, ChangeTime: 20 * time.Millisecond, NoRequestLog: true})
	defer s.cloud.Close()
	s.cloud.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() {
			s.writes.Add(1)
		}
		return forward()
	})
	if err := s.setUp(dir); err != nil {
		return err
	}
	log, err := os.Create(s.log)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	d, err := daemon.New(daemon.Options{
		Settings: func() (*config.Settings, error) { return s.settings, nil }, Getenv: func(string) string { return "" },
		Log: log, Version: o.Version, Tick: 10 * time.Millisecond, Reported: func(*report.Status, []report.Step) { s.passes.Add(1) },
	})
	if err != nil {
		return err
	}
	defer func() { _ = d.Close() }()
	if err := d.Bind(ctx); err != nil {
		return err
	}
	return s.runTour(ctx, d)
}

// setUp makes the credentials, the settings, and a repository that has no manifests yet.
func (s *environment) setUp(dir string) (err error) {
	set := config.Defaults()
	set.Owner = owner
	set.Cloud = cloudName
	set.Interval = time.Second
	set.GitInterval = 250 * time.Millisecond
	set.Listen = config.None
	set.Repo = filepath.Join(dir, "cloud.git")
	set.State = filepath.Join(dir, "state.db")
	set.CloudsFile = filepath.Join(dir, "clouds.yaml")
	s.settings = set
	if s.Stay {
		set.Listen = "127.0.0.1:0"
	}
	s.remote, err = newRemote(set.Repo, set.Reports())
	if err != nil {
		return err
	}
	return os.WriteFile(set.CloudsFile, bytes.Replace(s.cloud.CloudsYAML(owner), []byte("  openstack:"), []byte("  "+cloudName+":"), 1), 0o600)
}

// runTour runs the tour beside the daemon, which starts once there is something to apply.
func (s *environment) runTour(ctx context.Context, d *daemon.Daemon) error {
	first, err := s.pushManifests()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		stop(errors.Join(errors.New("the daemon stopped"), d.Run(ctx)))
	}()
	defer func() {
		stop(nil)
		<-stopped
	}()

	if err := s.tour(ctx, first); err != nil {
		log, _ := os.ReadFile(s.log)
		return fmt.Errorf("the demo did not go as it should: %w\nThe daemon's log:\n%s", err, log)
	}
	if !s.Stay {
		s.say("That was the real daemon. To push to it yourself and see its status page: osgitops demo --stay")
		return nil
	}
	return s.stay(ctx, d.Address())
}

// stay shows each new commit of the status branch until ctx ends.
func (s *environment) stay(ctx context.Context, address string) error {
	s.heading("It is yours now")
	s.say("The status page:  http://%s/", address)
	s.say("The daemon's log: %s", s.log)
	s.blank()
	s.command("git clone %s demo && cd demo", s.settings.Repo)
	s.command("$EDITOR web.yaml    # try replicas: 3")
	s.command("git commit -am 'Grow the web group' && git push")
	s.command("osgitops status --owner %s --state %s", owner, s.settings.State)
	s.command("OS_CLIENT_CONFIG_FILE=%s openstack --os-cloud %s server list", s.settings.CloudsFile, cloudName)
	s.blank()
	s.say("New commits of the status branch appear here. Ctrl-C stops the demo, and removes all that it made.")
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(s.settings.GitInterval):
			for message, ok := s.remote.next(); ok; message, ok = s.remote.next() {
				s.commit(message)
			}
		}
	}
	return nil
}
