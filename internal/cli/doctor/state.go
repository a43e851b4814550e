package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
)

func (e *checker) state(ctx context.Context, loggedIn bool) {
	if e.Owner == "" && e.Repo == "" && e.Dir == "" {
		e.skip("state", "no --owner is set; `plan`, `apply` and `run` need one")
		return
	}
	if err := e.CheckOwner(); err != nil {
		e.fail("state", err, "correct the settings, or `run` will not start")
		return
	}
	e.pass("owner", "%q, from %s", e.Owner, e.OwnerSource)
	folder := filepath.Dir(e.State)
	if err := tryWrite(folder); err != nil {
		e.fail("state folder", fmt.Errorf("%s cannot be written: %w", folder, err),
			"run this as the user who runs osgitops, free some space, or choose another place with --state")
		return
	}
	e.pass("state folder", "%s can be written", folder)
	if len(e.Etcd) > 0 {
		e.stateInEtcd(ctx, loggedIn)
		return
	}
	store, err := host.PeekState(ctx, e.Settings)
	e.stateContents(ctx, loggedIn, store, err)
}

// stateInEtcd checks the cluster, and then the state in it.
func (e *checker) stateInEtcd(ctx context.Context, loggedIn bool) {
	cluster, err := etcd.Connect(e.Settings)
	if err != nil {
		e.fail("etcd", err, "correct --etcd and its TLS files")
		return
	}
	defer cluster.Close()
	if !e.etcd(ctx, cluster) {
		return
	}
	store, err := host.PeekStateIn(ctx, cluster, e.Settings)
	if (err == nil || errors.Is(err, fs.ErrNotExist)) && e.stateMismatches(ctx, cluster) {
		return
	}
	e.stateContents(ctx, loggedIn, store, err)
}

// stateMismatches fails the check if etcd does not have the state that this host knew.
func (e *checker) stateMismatches(ctx context.Context, cluster *etcd.Cluster) bool {
	head, err := cluster.CheckHead(ctx, e.State)
	switch {
	case err != nil:
		e.fail("state", err, "check --etcd, and run this again")
	case head.Mismatch != "":
		e.fail("state", errors.New(head.Mismatch), statestore.MismatchAdvice(e.State))
	}
	return err != nil || head.Mismatch != ""
}

// stateContents reports on a state that was read, or on err, which is why it could not be.
func (e *checker) stateContents(ctx context.Context, loggedIn bool, store *statestore.Store, err error) {
	if err == nil && loggedIn {
		err = e.host.Reconciler(store).CheckProjects(ctx)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.pass("state", "%s will be made by the first pass", e.stateName())
	case errors.Is(err, statestore.ErrMoved), errors.Is(err, statestore.ErrDamaged) && len(e.Etcd) > 0:
		e.fail("state", err, "until then, `run` and `apply` will not start")
	case errors.Is(err, statestore.ErrDamaged):
		e.warn("state", err.Error(), "restore it from a backup, or let the next pass set it aside and rebuild it from the markers")
	case err != nil:
		e.fail("state", err, "each owner and project needs a --state of its own, which the user who runs osgitops can read")
	default:
		if warning := daemon.MismatchWarning(store); warning != "" {
			e.warn("state", warning, "until then, the daemons write nothing to the cloud")
		}
		e.records(store.Records())
		e.secretKeyIdentity(store.Records())
	}
}

func (e *checker) records(records resource.Records) {
	lacking := e.unavailableKinds(observer.RecordedScopes(records))
	if lacking != "" {
		e.fail("state", fmt.Errorf("it has objects that cannot be listed: %s", lacking),
			"see the warning about that service; if they are gone for good, remove "+e.stateName()+", which the next pass rebuilds")
		return
	}
	e.pass("state", "%s has %d records", e.stateName(), len(records))
}

func (e *checker) stateName() string {
	if len(e.Etcd) > 0 {
		return "the state in etcd"
	}
	return e.State
}

// tryWrite writes a file and removes it: in the folder, or in the nearest one above it that exists.
func tryWrite(folder string) error {
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) && filepath.Dir(folder) != folder {
		return tryWrite(filepath.Dir(folder))
	}
	file, err := os.CreateTemp(folder, ".osgitops-doctor-")
	if err != nil {
		return errors.Unwrap(err)
	}
	_, err = file.Write(make([]byte, os.Getpagesize()))
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}
