package statestore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// checkerName is the name under which the program starts itself to check a state file.
	checkerName  = "osgitops-check-state"
	exitDamaged  = 3
	checkTimeout = 2 * time.Minute
	// The check reads through a memory map, so a sound file of any usual size needs only a few megabytes of heap.
	checkMaxHeap = 64 << 20
)

// crashInBbolt matches the report of a child that damage made crash, and not that of one that the host refused a thread.
var crashInBbolt = regexp.MustCompile(`(?s)(panic:|fault address|stack overflow|out of memory).*go\.etcd\.io/bbolt`)

// check runs bbolt's consistency check on a file in a child process. Bbolt trusts every offset and link in the file, so
// damage can make it read outside its memory map or walk in a circle. Neither can be survived in this process: Tx.Check
// runs in a goroutine of its own, which debug.SetPanicOnFault does not reach, and a goroutine cannot be stopped.
func check(path string) error {
	program, err := runningProgram()
	if err != nil {
		return fmt.Errorf("cannot check the state file: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, program, path)
	child.Args[0] = checkerName
	child.Env = []string{} // so that GOTRACEBACK cannot change the report of a crash
	output, err := child.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case child.ProcessState.ExitCode() == exitDamaged, crashInBbolt.Match(output):
		reason, _, _ := strings.Cut(string(output), "\n")
		return fmt.Errorf("%w: %.200s", ErrDamaged, reason)
	}
	// A check that was killed or could not start says nothing about the file, which must not be set aside for that.
	return fmt.Errorf("cannot check the state file: %w; try again", err)
}

// runningProgram returns a path that starts this very program. After an upgrade, the path that it was started by holds
// another version, which may not be a checker. Linux keeps the running one under /proc even then.
func runningProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// The child takes over in init, so that every program that opens a store can be its own checker, test binaries too.
func init() { //nolint:gochecknoinits // See above.
	if len(os.Args) != 2 || os.Args[0] != checkerName {
		return
	}
	db, err := bolt.Open(os.Args[1], 0o600, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		os.Exit(1)
	}
	go limitHeap()
	if err := db.View(checkPages); err != nil {
		exitWithDamage(err)
	}
	syscall.Exit(0) // Under the race detector, os.Exit(0) waits for a second.
}

// checkPages stops at the first finding, because Tx.Check goes on for ever after it reports a circle.
func checkPages(tx *bolt.Tx) error {
	if err := <-tx.Check(); err != nil {
		return err
	}
	// Tx.Check skips the small buckets that lie inside another page, so each is walked here.
	return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
		return bucket.ForEach(func(key, value []byte) error {
			if int64(len(key)+len(value)) > tx.Size() {
				return errors.New("an entry is longer than the file")
			}
			return nil
		})
	})
}

// limitHeap ends a check that is in a loop. Each loop that bbolt does not report grows a stack of pages or a map.
func limitHeap() {
	for range time.Tick(10 * time.Millisecond) {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		if memory.HeapAlloc > checkMaxHeap {
			exitWithDamage(errors.New("its pages do not form a tree"))
		}
	}
}

func exitWithDamage(err error) {
	fmt.Println(err)
	os.Exit(exitDamaged)
}
