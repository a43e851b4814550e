package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Two daemons with one owner and two state files would each make every object. So the status branch names one writer. A daemon
// that has not taken part yet takes over, which is all that moving to a new host needs. One that has, and finds another name,
// stands by until `osgitops resume`. Where the branch cannot be read or written, a daemon that is not standing by goes on.

// claimTries bounds the pushes of one takeover, each of which may lose to a status commit of the old writer.
const claimTries = 3

// timing has the delays of a takeover.
type timing struct {
	// check is how often a pass that writes looks at the branch, and timeout how long it waits for the remote.
	check, timeout time.Duration
	// drain is how long calls that were cut off may take to show in the cloud.
	drain time.Duration
	// handover is how long a new writer waits for the old one to say that it has stopped. It is well over check and drain together.
	handover time.Duration
}

// role is what the state remembers of the writer file. Its JSON is a stored format.
type role struct {
	// ID is this daemon's once it has written the file or has yielded. A copy of the state has another ID, and ignores the rest.
	ID string `json:"id"`
	// YieldedTo is the writer for which this daemon stands by.
	YieldedTo identity `json:"yieldedTo,omitzero"`
	// Awaits is the ID of the writer that this one took over from at Since, while that may still be writing.
	Awaits string    `json:"awaits,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Formerly are the IDs that the state had before it was moved, for as long as the writer file may name one of them.
	Formerly []string `json:"formerly,omitempty"`
}

// CarryRole lets a state that is being moved keep its role on the status branch. It still gets a new ID, so that a backup which
// is put back in the old home is another daemon. A state that is itself a copy has no role to carry.
func CarryRole(store *statestore.Store, from, to Home) error {
	keeper := loadPersistedState(store)
	if m := keeper.get(); m.Role.ID != from.identity(m.Seed).ID {
		return nil
	}
	return keeper.update(func(m *persistedState) {
		m.Role.Formerly = append(m.Role.Formerly, m.Role.ID)
		m.Role.ID = to.identity(m.Seed).ID
	})
}

// election is what this process knows of the writer file.
type election struct {
	self identity

	mu sync.Mutex
	// writerFile is the file as last read, if read is set.
	writerFile writerFile
	read       bool
	// readAt is the status branch's tip, as last polled, at the time of that read.
	readAt string
}

// role returns this daemon's role, which is zero if it has not taken part.
func (s *session) role() role {
	stored := *s.persisted.role.Load()
	if stored.ID != s.election.self.ID || s.Reports() == "" {
		return role{}
	}
	return stored
}

func (s *session) setRole(r role) {
	r.ID = s.election.self.ID
	s.persist(func(m *persistedState) {
		m.Seed = s.seed
		m.Role = r
	})
}

func (s *session) standsBy() bool { return s.role().YieldedTo.ID != "" }

// mayTakeOver is false for a daemon that would stop the writer and then not write itself.
func (s *session) mayTakeOver() bool {
	m := s.persisted.get()
	return !s.DryRun && !m.Paused && m.StaleEvidence == "" && !s.standsBy()
}

func (s *session) lastWriterFile() writerFile {
	s.election.mu.Lock()
	defer s.election.mu.Unlock()
	return writerFile{Writer: s.election.writerFile.Writer, Standbys: slices.Clone(s.election.writerFile.Standbys)}
}

// isOther reports whether a writer file names another daemon as the writer.
func (s *session) isOther(r writerFile) bool {
	return r.Writer.ID != "" && r.Writer.ID != s.election.self.ID && !s.isFormerSelf(r)
}

// isFormerSelf reports whether a writer file names this daemon as it was before its state was moved.
func (s *session) isFormerSelf(r writerFile) bool {
	return slices.Contains(s.role().Formerly, r.Writer.ID)
}

// observeWriterFile takes in the writer file each time that it is read or pushed, and yields if it must.
func (s *session) observeWriterFile(file []byte) {
	e := &s.election
	e.mu.Lock()
	defer e.mu.Unlock()
	now := parseWriterFile(file)
	// A name that appears while this daemon watches is that of a live one, which has won the race.
	before := e.writerFile
	appeared := e.read && now.Writer.ID != before.Writer.ID
	e.writerFile = now
	e.read = true
	was := s.role()
	switch {
	case now.Writer.ID == e.self.ID && len(was.Formerly) > 0:
		s.persist(func(m *persistedState) { m.Role.Formerly = nil })
	case now.Writer.ID != e.self.ID || was.ID != "":
	case s.isOther(before):
		s.setRole(role{Awaits: before.Writer.ID, Since: time.Now()})
		s.log.Warn("this daemon has taken over from another", "writer", before.Writer.ID, "host", before.Writer.Host)
	default:
		s.setRole(role{})
	}
	if s.isOther(now) && !s.DryRun && (was.ID != "" || appeared) && was.YieldedTo != now.Writer {
		s.setRole(role{YieldedTo: now.Writer})
		s.log.Warn("another daemon has taken over, so this one writes nothing more", "writer", now.Writer.ID, "host", now.Writer.Host)
	}
}

// rejoin lets a daemon that stands by take over again, as a new one would.
func (s *session) rejoin() {
	s.election.mu.Lock()
	defer s.election.mu.Unlock()
	s.resumed.Store(true)
	if s.standsBy() {
		s.election.read = false
		s.persist(func(m *persistedState) { m.Role = role{} })
	}
}

// readWriterFile asks the remote. If that fails, the last answer stands.
func (s *session) readWriterFile(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.options.timing.timeout)
	defer cancel()
	polled := s.repository.statusTip()
	err := s.repository.ReadWriter(ctx)
	if err != nil {
		s.log.Debug("cannot tell whether another daemon writes", "error", err)
		return
	}
	s.election.mu.Lock()
	defer s.election.mu.Unlock()
	s.election.readAt = polled
}

// followWriterFile reads the file again if the last poll found that the branch has moved.
func (s *session) followWriterFile(ctx context.Context) {
	if s.Reports() == "" || s.target.Load().unreachable != nil {
		return
	}
	s.election.mu.Lock()
	current := s.election.read && s.election.readAt == s.repository.statusTip()
	s.election.mu.Unlock()
	if !current {
		s.readWriterFile(ctx)
	}
}

// claim returns the file that names this daemon. The role changes only when observeWriterFile finds it on the branch.
func (s *session) claim() []byte {
	s.persist(func(m *persistedState) { m.Seed = s.seed })
	return writerFile{Writer: s.election.self}.encode()
}

// firstFiles are what a status branch starts with if the writer file is pushed before any status.
func (s *session) firstFiles() map[string][]byte {
	return report.BranchFiles(report.Summarize(report.Input{Owner: s.Owner}))
}

// takeOver makes this daemon the writer, unless it is that already or has to yield.
func (s *session) takeOver(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.options.timing.timeout)
	defer cancel()
	first := s.firstFiles()
	var err error
	for range claimTries {
		err = s.repository.SetWriter(ctx, first, "Become the writer on "+s.election.self.Host, func([]byte, bool) ([]byte, bool) {
			if !s.mayTakeOver() || s.lastWriterFile().Writer.ID == s.election.self.ID {
				return nil, false
			}
			return s.claim(), true
		})
		if err == nil || errors.Is(err, source.ErrWithheld) {
			return
		}
	}
	s.log.Debug("cannot name this daemon on the status branch, so another would go unnoticed", "error", err)
}

// writerFileForStatus chooses the writer file of a status commit. Only the writer publishes; a daemon that has news and may take over does
// so with that commit. One with no news changes nothing, so that an upgrade or an idle `run --once` makes no commit.
func (s *session) writerFileForStatus(file []byte, changes bool) (next []byte, push bool) {
	current := s.lastWriterFile()
	switch {
	case s.standsBy():
		return nil, false
	case current.Writer.ID == s.election.self.ID:
		return file, true
	case s.isFormerSelf(current) && !s.DryRun: // also in a pause, since this displaces nobody
		return s.claim(), true
	case s.mayTakeOver() && (changes || s.role().ID != ""):
		return s.claim(), true
	}
	return file, !s.isOther(current)
}

// editStandbys pushes a change to the list of those that stand by, if edit makes one. The next pass tries again if that fails.
func (s *session) editStandbys(ctx context.Context, message string, edit func(*writerFile) (changed bool)) {
	ctx, cancel := context.WithTimeout(ctx, s.options.timing.timeout)
	defer cancel()
	err := s.repository.SetWriter(ctx, s.firstFiles(), message, func([]byte, bool) ([]byte, bool) {
		next := s.lastWriterFile()
		changed := edit(&next)
		return next.encode(), changed
	})
	if err != nil && !errors.Is(err, source.ErrWithheld) {
		s.log.Debug("cannot change the list of daemons that stand by", "error", err)
	}
}

// writerWarnings says what this daemon knows of others.
func (s *session) writerWarnings() (warnings []string) {
	current := s.lastWriterFile()
	advice := s.election.self.etcdAdvice
	switch {
	case s.Reports() == "":
	case s.standsBy():
		warnings = append(warnings, s.standbyReason()+"; "+
			cmp.Or(advice(s.role().YieldedTo), "stop one of the two, and run osgitops resume here if this one is to write"))
	case s.isOther(current) && !s.mayTakeOver():
		warning := current.Writer.String() + " writes for this owner, so this one leaves the status branch alone"
		if cause := advice(current.Writer); cause != "" {
			warning += "; " + cause
		}
		warnings = append(warnings, warning)
	case !s.isOther(current):
		for _, standby := range current.Standbys {
			warnings = append(warnings, "a second daemon has this owner: "+standby.String()+" stands by and writes nothing; "+
				cmp.Or(advice(standby), "stop it, then run osgitops resume here to end this warning"))
		}
	}
	return warnings
}

func (s *session) standbyReason() string {
	return "a second daemon has this owner: " + s.role().YieldedTo.String() + " writes, and this one stands by"
}
