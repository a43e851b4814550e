package resource

import "strings"

// A text of a spec that is computed from the cloud holds a placeholder until the planner knows its value. The placeholder travels
// from a composite to its parts as any text does, and the resource's Formulas say what it stands for.

// placeholderMark is not UTF-8, so no manifest, expression or cloud can give a text that passes for a placeholder.
const placeholderMark = "\xff"

// KnownAfterApply is how a plan shows a value that does not exist yet.
const KnownAfterApply = "(known after apply)"

// Placeholder returns the text that stands for a computed value. People see shown, and the ID tells it from others.
func Placeholder(shown, id string) string { return placeholderMark + shown + placeholderMark + id }

// IsPlaceholder reports whether a text stands for a computed value.
func IsPlaceholder(text string) bool { return strings.HasPrefix(text, placeholderMark) }

const placeholderID = 12

// PlaceholderID returns an ID for what the texts identify.
func PlaceholderID(texts ...string) string { return Digest(placeholderID, texts...) }

// Readable returns a text with each placeholder in it as people see it.
func Readable(text string) string {
	for {
		before, rest, _ := strings.Cut(text, placeholderMark)
		shown, after, found := strings.Cut(rest, placeholderMark)
		if !found || len(after) < placeholderID {
			return text
		}
		text = before + shown + after[placeholderID:]
	}
}

// Formula computes one text of a spec, or one output.
type Formula struct {
	// Inputs are the values of the cloud that it is known to read. It may read others, in a branch that rests on those.
	Inputs []*Input
	// Secrets has a public digest for each key of a Secret that it reads, such as Secret.db.password.
	Secrets map[string]string
	// Key is set if the result rests on the host's secret key, or would if the host had one.
	Key *KeyUse
	// Unavailable says why it cannot be evaluated on this host.
	Unavailable string
	// Unknown says that only a real pass can evaluate it, and this is a preview.
	Unknown bool
	// Evaluate returns a Payload for user data, and otherwise plain data. It does no work while the inputs stay the same.
	Evaluate func(read func(*Input) (any, error)) (any, error)
}

// Input is an attribute of an object, as an expression reads it.
type Input struct {
	// Name is as an expression would say it, such as Machine.db.address.
	Name string
	// Key is the resource that has the value, such as Port/db-0.
	Key       Key
	Attribute *Attribute
}

// KeyUse says which secret key a formula's result rests on.
type KeyUse struct {
	// ID is empty if the host has no key, and Absent then says why.
	ID, Absent string
	// Replaces is the ID of a key that the operator has given up.
	Replaces string
}

// Output is a value that a resource publishes.
type Output struct {
	Description string
	Formula     *Formula
}
