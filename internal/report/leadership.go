package report

import "fmt"

// Role is the part that a daemon has in the election of its owner's leader.
type Role string

// The roles.
const (
	Leading    Role = "leader"
	StandingBy Role = "standby"
	// Observing is the role of a dry run, and of a command that reads etcd. Neither is a candidate.
	Observing Role = "observer"
)

// Leadership says who leads among the daemons that share a state in etcd. The status branch leaves it out, so a takeover makes no commit.
type Leadership struct {
	// Role is that of whoever gave the status.
	Role Role `json:"role"`
	// Leader is nil if nobody leads, or if that is not known.
	Leader *Leader `json:"leader,omitempty"`
	// Error says why the leader is not known, or why this daemon could not lead.
	Error string `json:"error,omitempty"`
	// YieldsTo names a daemon with another state that has taken over on the status branch. The leader then writes nothing.
	YieldsTo string `json:"yieldsTo,omitempty"`
}

// Leader is the process that may write.
type Leader struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Command is "run" for a daemon, and otherwise the command that leads for as long as it takes.
	Command string `json:"command"`
	// Listen is the address of its page, if it has one.
	Listen string `json:"listen,omitempty"`
}

// String says where to find the leader. It is not escaped.
func (l Leader) String() string {
	text := fmt.Sprintf("osgitops %s on %s (process %d", l.Command, l.Host, l.PID)
	if l.Listen != "" {
		text += ", listening on " + l.Listen
	}
	return text + ")"
}

// Note says who leads in sentences, which are not escaped. It is empty if l is nil.
func (l *Leadership) Note() string {
	if l == nil {
		return ""
	}
	if l.Role == Leading && l.YieldsTo != "" {
		return "This daemon was elected in etcd, but writes nothing: " + l.YieldsTo + " has taken over on the status branch."
	}
	if l.Role == Leading {
		return "This daemon leads: " + l.Leader.String() + "."
	}
	var note string
	if l.Role == StandingBy {
		note = "This daemon stands by. "
	}
	switch {
	case l.Leader != nil && l.Error != "":
		return note + "The leader is " + l.Leader.String() + ". This one could not lead: " + l.Error + "."
	case l.Leader != nil:
		return note + "The leader is " + l.Leader.String() + "."
	case l.Error != "":
		return note + "No leader is known: " + l.Error + "."
	}
	return note + "Nobody leads, according to etcd."
}

// WithLeadership returns a copy that says who leads. The copy is not synced while no leader is known, since nobody may be looking.
func (s *Status) WithLeadership(l *Leadership) *Status {
	c := *s
	c.Leadership = l
	if l != nil && l.Role == StandingBy && l.Leader == nil && c.State == Synced {
		c.State = Progressing
	}
	return &c
}
