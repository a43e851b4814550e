package daemon

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/osgitops/osgitops/internal/statestore"
)

// persistedValue is the name of the state's value that holds the persistedState.
const persistedValue = "daemon"

// persistedState is what must outlive a restart. Its JSON is a stored format.
type persistedState struct {
	// Enforced is the last good commit, Applied the last revision that was applied in full, and Recorded the last whose
	// policies are in the records.
	Enforced string `json:"enforced,omitempty"`
	Applied  string `json:"applied,omitempty"`
	Recorded string `json:"recorded,omitempty"`
	// Since is the commit after which trailers count: Applied, or a later one that was evaluated or at which the history began anew.
	Since string `json:"since,omitempty"`
	// Evaluated is the last commit whose approval trailers a pass has read: it journalled what they approve, or found that they
	// approve nothing. They expire with the next commit, so that none releases a step that is withdrawn and comes back later.
	Evaluated string `json:"judged,omitempty"`
	// Watched is the branch and the folder that the last good revision came from.
	Watched string `json:"watched,omitempty"`
	// Codes were given with `osgitops approve`, and no pass has acted on them yet.
	Codes  []string `json:"codes,omitempty"`
	Paused bool     `json:"paused,omitempty"`
	// Mismatch says why the daemon has paused itself. It stays until a person resumes.
	Mismatch string `json:"doubt,omitempty"`
	// Taken are the codes that passes have acted on, of those that counted when the last one was.
	Taken []string `json:"taken,omitempty"`

	// Seen is the last good revision whose policies are in the records or the backlog, and Refused the tip after it, if that was refused.
	Seen    string `json:"seen,omitempty"`
	Refused string `json:"refused,omitempty"`
	// VoidCodes are the codes that came with the last rewritten history. They do not count on the commit Since.
	VoidCodes []string `json:"void,omitempty"`
	// StaleEvidence says why this state seems to be an old copy. It stays until the remote gives a good revision.
	StaleEvidence string `json:"old,omitempty"`
	// Seed is the random part of the daemon's identity on the status branch.
	Seed string `json:"seed,omitempty"`
	Role role   `json:"role,omitzero"`
}

// stateKeeper guards the persisted state, and writes each change to the store.
type stateKeeper struct {
	store   *statestore.Store
	mu      sync.Mutex
	current persistedState
	// role is that of current. It can be read while a write waits for etcd.
	role atomic.Pointer[role]
}

func loadPersistedState(store *statestore.Store) *stateKeeper {
	k := &stateKeeper{store: store}
	store.Value(persistedValue, &k.current)
	k.role.Store(new(k.current.Role))
	return k
}

func (k *stateKeeper) get() persistedState {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.current
	now.Codes = slices.Clone(now.Codes)
	return now
}

// update edits and stores the state. The edit holds for this process even if it cannot be stored, so a pause works on a full disk.
func (k *stateKeeper) update(edit func(*persistedState)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	edit(&k.current)
	k.role.Store(new(k.current.Role))
	return k.store.SetValue(persistedValue, k.current)
}

// persist updates the persisted state and only logs a failure. It is for values that a restart can do without.
func (s *session) persist(edit func(*persistedState)) {
	if err := s.persisted.update(edit); err != nil {
		s.log.Warn(err.Error())
	}
}

// SetAsideNotice tells of a state file that was found damaged.
func SetAsideNotice(store *statestore.Store) string {
	return "the state file was damaged, and is set aside as " + store.SetAside + "; a new one is rebuilt from the markers in the cloud"
}
