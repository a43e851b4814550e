package doctor

import (
	"os"
	"strings"

	"github.com/osgitops/osgitops/internal/notify"
)

// notifications reads --notify-file, and sends nothing.
func (e *checker) notifications() {
	const subject = "notify-file"
	if e.NotifyFile == "" {
		return
	}
	destinations, err := notify.ReadFile(e.NotifyFile, notify.Options{})
	if err != nil {
		e.fail(subject, err, "correct the file or --notify-file; the user that runs osgitops must be able to read it")
		return
	}
	var names []string
	for _, destination := range destinations {
		names = append(names, destination.String())
	}
	switch info, err := os.Stat(e.NotifyFile); {
	case len(destinations) == 0:
		e.warn(subject, e.NotifyFile+" has only comments, so nobody is notified", "add a URL, or take out --notify-file")
	case err == nil && info.Mode()&othersRead != 0:
		e.warn(subject, e.NotifyFile+" holds secrets, and its mode lets every user read it", "run chmod o-r on it")
	default:
		e.pass(subject, "%s: %s; osgitops notify test sends a message to each", e.NotifyFile, strings.Join(names, ", "))
	}
}
