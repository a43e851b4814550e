package resource

import "fmt"

// The reader evaluates every expression that Git alone decides. What is left, because it reads a resource or a secret, it hands
// to compose in these types.

// Deferred is a text with at least one expression that the reader could not evaluate.
type Deferred struct {
	Position Position
	// Pieces are joined as text. A single one keeps its type.
	Pieces []Piece
}

// Piece is a text that is known, or a term.
type Piece struct {
	Text string
	Term *Term
}

// Term is one expression, with the names that it sees. Texts that have the same one share it.
type Term struct {
	Position Position
	Source   string
	// Evaluate returns plain data: nil, a bool, an int64, a float64, a string, or a []any or map[string]any of those.
	Evaluate func(Evaluation) (any, error)
}

// Evaluation is what an expression runs with.
type Evaluation struct {
	// Resources returns the resources of a kind, by name. It is nil while only Git is known.
	Resources func(kind string) Mapping
	// Budget may be nil for a term, which then has the limits of its revision.
	Budget *Budget
}

// Mapping is a value in an expression whose entries are found only when they are read.
type Mapping interface {
	// Get returns plain data, a Mapping, or a list of either. For a name that it lacks, the error is a Missing.
	Get(name string) (any, error)
	// Names lists the entries in order.
	Names() []string
}

// Missing is the error for an entry that is not there. It is the one error that an expression can test for, with has().
type Missing string

func (m Missing) Error() string { return string(m) }

// Missingf returns a Missing.
func Missingf(format string, args ...any) error { return Missing(fmt.Sprintf(format, args...)) }

// Budget bounds the time and the memory that expressions and loops take. A step is one operation, one entry of a list or a
// mapping, or BytesPerStep bytes of text.
type Budget struct{ spent int }

// The limits of a Budget.
const (
	BytesPerStep = 16
	MaxSteps     = 4_000_000
)

// Spend counts steps, and reports whether they are within the limit.
func (b *Budget) Spend(steps int) bool {
	b.spent += min(steps, MaxSteps+1)
	return !b.Exhausted()
}

// Exhausted reports whether the limit has been passed.
func (b *Budget) Exhausted() bool { return b.spent > MaxSteps }

// BudgetExhausted is the message for a revision that passes the limit.
const BudgetExhausted = "the expressions and loops take more than the limit of 4 million steps in all; " +
	"look for a loop inside a loop, or split the manifests between several owners"
