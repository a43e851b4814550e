// Package migrate exports the objects that another tool manages: those of a Terraform state, or of a Heat stack. It only reads.
//
// It takes from the tool which objects there are and what it calls them. All that the manifests say of them comes from the
// cloud, so a secret in a state or a template has no way into one.
package migrate

import (
	"strings"
	"unicode"
)

// Inventory is what another tool manages.
type Inventory struct {
	// noun is what messages call it: "the state".
	noun    string
	entries []*entry
	// releaseSteps returns the steps that make the tool forget the entries, and any files that those need in the export's folder.
	releaseSteps func(taken []*entry, to destination) (steps string, files map[string][]byte)
}

// entry is one resource of the other tool.
type entry struct {
	// address is what the tool calls it, and words are the parts of that which make a name.
	address string
	words   []string
	target
	// project and region are where the tool says that it is, if it does. Entries of one login are all in the same place.
	project, region, login string
	// obstacle says why it cannot be taken over. remark is said of it if it is.
	obstacle, remark string

	// The rest is for servers. uses are the IDs of the ports and volumes that it was given. madeVolumes counts the volumes that
	// Nova was asked to make for it, and madePorts starts the names of the ports that the tool has made for it.
	uses        []string
	madeVolumes int
	madePorts   string
}

// target is what an entry stands for in the cloud.
type target struct {
	kind string
	// ids identify the object. A part has to match all of them, with its own ID or with those of what it connects.
	// For a part that is listed by its parent, the first is the parent's.
	ids []string
	// setting says that the entry is only a field of that object, as a subnet's route is.
	setting bool
	// covers names a kind of part of which the entry stands for all that the object has.
	covers string
}

func object(kind string, ids ...string) target { return target{kind: kind, ids: ids} }

func settingOf(kind, id string) target { return target{kind: kind, ids: []string{id}, setting: true} }

func (t target) covering(part string) target {
	t.covers = part
	return t
}

func noKindFor(typeName string) string { return "osgitops has no kind for " + typeName }

// shellQuote returns a text as one word of a POSIX shell.
func shellQuote(text string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
