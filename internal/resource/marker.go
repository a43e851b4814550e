package resource

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The marker's format, which docs/formats.md describes. The lengths of the digests are part of it.
const (
	MarkerVersion = 1
	// MaxOwner is the longest owner name.
	MaxOwner = 32
	// MaxMarked is the room in a description or a metadata value, for the user's text and the marker together.
	MaxMarked = 255

	markerPrefix    = "[osgitops/"
	fullDigest      = 22
	specDigest      = 8
	fieldDigest     = 3
	writeOnlyDigest = 6
	shortHashDigest = 5
)

// Marker says who owns an object, and remembers what the API does not give back.
type Marker struct {
	// Version is the marker's format. Of a newer format, only Version and Owner are read.
	Version int    `json:"version"`
	Owner   string `json:"owner"`
	// Key and Path have no cloud while they are stored in one.
	Key  Key   `json:"key"`
	Path []Key `json:"path,omitempty"`
	Flags
	// Digest is of the spec last applied, as it was written.
	Digest string `json:"digest,omitempty"`
	// WriteOnlyHashes holds a digest of each write-only field, under a digest of its name.
	WriteOnlyHashes map[string]string `json:"sealed,omitempty"`
	// Lookups holds the ShortHash of the ID that each lookup resolved to, under the ShortHash of its text.
	Lookups map[string]string `json:"lookups,omitempty"`
	Group   string            `json:"group,omitempty"`
	// Source is the ShortHash of the repository that made the object, or SeveralSources. It may be empty.
	Source string `json:"source,omitempty"`
	// Request is the ShortHash of the last commit that asked for the resource's replacement, and got it. It may be empty.
	Request string `json:"request,omitempty"`
	// Stamp ties the marker to one object or project, where markers can be copied, or to a server's last rebuild.
	// It is the driver's to set and check.
	Stamp string `json:"stamp,omitempty"`
}

// SeveralSources is the Source of an object that more than one repository has taken for its own.
const SeveralSources = "many"

// SourceFits reports whether an owner's markers have room for a Source. MarkerSize allows for the longest owner name, and the
// Source uses what a shorter one leaves.
func SourceFits(owner string) bool { return len(owner)+len(" r=")+shortHashDigest <= MaxOwner }

// Flags are the parts of a policy that must outlive the manifest.
type Flags struct {
	Keep       bool `json:"keep,omitempty"`
	Protect    bool `json:"protect,omitempty"`
	Adopted    bool `json:"adopted,omitempty"`
	Disposable bool `json:"disposable,omitempty"`
	// Approve says that deleting the object waits for an approval code.
	Approve bool `json:"approve,omitempty"`
	// ApproveLoss says the same, where it follows from ApproveLosses. Unlike Approve, it lets an address go back to its pool.
	ApproveLoss bool `json:"approveLoss,omitempty"`
	// Temporary says that the object was made for the extra member of a roll. No policy keeps or guards it.
	Temporary bool `json:"temporary,omitempty"`
}

// Asked returns the flags that a manifest's policy sets, without those that describe the object.
func (f Flags) Asked() Flags {
	return Flags{Keep: f.Keep, Protect: f.Protect, Approve: f.Approve, ApproveLoss: f.ApproveLoss}
}

// OnDelete returns the value of policy.onDelete that the flags stand for.
func (f Flags) OnDelete() string {
	switch {
	case f.Keep:
		return Keep
	case f.Approve:
		return Approve
	case f.ApproveLoss:
		return ApproveLosses
	}
	return Delete
}

// ShownOnDelete is OnDelete as people know it: what the value means for this one object.
func (f Flags) ShownOnDelete() string {
	if f.OnDelete() == ApproveLosses {
		return Approve
	}
	return f.OnDelete()
}

const flagLetters = "kpaxhlt"

func (f *Flags) inOrder() [len(flagLetters)]*bool {
	return [...]*bool{&f.Keep, &f.Protect, &f.Adopted, &f.Disposable, &f.Approve, &f.ApproveLoss, &f.Temporary}
}

// Digest is a hash of the texts, cut to length characters of base64url.
func Digest(length int, texts ...string) string {
	joined := make([]byte, 0, 256) // on the stack, which holds most texts
	for i, text := range texts {
		if i > 0 {
			joined = append(joined, 0)
		}
		joined = append(joined, text...)
	}
	sum := sha256.Sum256(joined)
	var text [2 * sha256.Size]byte
	base64.RawURLEncoding.Encode(text[:], sum[:])
	return string(text[:length])
}

// ContentDigest is a Digest that is long enough to stand for the texts.
func ContentDigest(texts ...string) string { return Digest(fullDigest, texts...) }

// keyEntry is the name under which WriteOnlyHashes holds the ID of a secret key.
func keyEntry() string { return Digest(fieldDigest, "secretKey") }

// KeyID identifies the secret key that the object's fields rest on. It is empty if there is none.
func (m *Marker) KeyID() string { return m.WriteOnlyHashes[keyEntry()] }

// SetKeyID sets or removes that ID, which has the length of a write-only field's digest.
func (m *Marker) SetKeyID(id string) {
	if m.KeyID() == id {
		return
	}
	hashes := map[string]string{}
	maps.Copy(hashes, m.WriteOnlyHashes)
	hashes[keyEntry()] = id
	if id == "" {
		delete(hashes, keyEntry())
	}
	m.WriteOnlyHashes = hashes
}

// ShortHash is the short form of an ID or a lookup that markers store.
func ShortHash(text string) string {
	if known, ok := strings.CutPrefix(text, hashOnly); ok {
		return known
	}
	return Digest(shortHashDigest, text)
}

const hashOnly = "\x00print:"

// IDOfHash stands for an object that is gone, and of whose ID only the ShortHash is left.
func IDOfHash(short string) string { return hashOnly + short }

var ownerPattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)

// CheckOwner reports whether a name can be an owner's.
func CheckOwner(owner string) error {
	if len(owner) > MaxOwner || !ownerPattern.MatchString(owner) || strings.Contains(owner, "..") {
		return fmt.Errorf("owner %q is not valid: use 1 to %d letters and digits, with single dots, dashes or underscores between them", owner, MaxOwner)
	}
	return nil
}

func (m *Marker) String() string {
	var flags, path []string
	for i, set := range m.inOrder() {
		if *set {
			flags = append(flags, flagLetters[i:i+1])
		}
	}
	for _, above := range m.Path {
		path = append(path, above.Kind+":"+strconv.Itoa(len(above.Name)))
	}
	var out strings.Builder
	out.WriteString(markerPrefix + strconv.Itoa(MarkerVersion))
	for _, item := range [][2]string{
		{"o", m.Owner}, {"k", m.Key.String()}, {"p", strings.Join(path, ",")}, {"f", strings.Join(flags, "")}, {"d", m.Digest},
		{"w", joinPairs(m.WriteOnlyHashes)}, {"l", joinPairs(m.Lookups)}, {"g", m.Group}, {"r", m.Source}, {"n", m.Request}, {"s", m.Stamp},
	} {
		if item[1] != "" {
			out.WriteString(" " + item[0] + "=" + item[1])
		}
	}
	return out.String() + "]"
}

// Same reports whether two markers say the same, whatever their stamps.
func (m *Marker) Same(o *Marker) bool {
	if m == nil || o == nil {
		return m == o
	}
	samePlace := func(a, b Key) bool { return a.Kind == b.Kind && a.Name == b.Name }
	return m.Owner == o.Owner && samePlace(m.Key, o.Key) && slices.EqualFunc(m.Path, o.Path, samePlace) && m.Flags == o.Flags &&
		m.Digest == o.Digest && m.Group == o.Group && m.Source == o.Source && m.Request == o.Request &&
		maps.Equal(m.WriteOnlyHashes, o.WriteOnlyHashes) && maps.Equal(m.Lookups, o.Lookups)
}

// In returns the marker's key and path as those of a resource in the given cloud.
func (m *Marker) In(cloud string) (Key, []Key) {
	key, path := m.Key, slices.Clone(m.Path)
	key.Cloud = cloud
	for i := range path {
		path[i].Cloud = cloud
	}
	return key, path
}

// Mark returns a description with the marker at its end. A nil marker adds nothing.
func Mark(description string, m *Marker) string {
	if m == nil {
		return description
	}
	return strings.TrimSpace(description + " " + m.String())
}

// Unmark splits a description or a metadata value into the user's text and the marker, which is nil if there is none.
// A damaged marker is left in the text.
func Unmark(text string) (string, *Marker) {
	if start := strings.LastIndex(text, markerPrefix); start >= 0 {
		if body, after, closed := strings.Cut(text[start+len(markerPrefix):], "]"); closed {
			if m := parseMarker(body); m != nil {
				return strings.TrimSpace(strings.TrimSpace(text[:start]) + after), m
			}
		}
	}
	return strings.TrimSpace(text), nil
}

func parseMarker(body string) *Marker {
	words := strings.Split(body, " ")
	version, err := strconv.Atoi(words[0])
	items := make(map[string]string, len(words))
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		items[name] = value
	}
	if err != nil || version < 1 || CheckOwner(items["o"]) != nil {
		return nil
	}
	m := &Marker{Version: version, Owner: items["o"]}
	if version > MarkerVersion {
		return m
	}
	m.Digest, m.Group, m.Source, m.Stamp = items["d"], items["g"], items["r"], items["s"]
	m.Request = items["n"]
	m.Key.Kind, m.Key.Name, _ = strings.Cut(items["k"], "/")
	for i, set := range m.inOrder() {
		*set = strings.Contains(items["f"], flagLetters[i:i+1])
	}
	for above := range strings.FieldsFuncSeq(items["p"], func(r rune) bool { return r == ',' }) {
		kind, digits, _ := strings.Cut(above, ":")
		length, err := strconv.Atoi(digits)
		if err != nil || kind == "" || length < 1 || length > len(m.Key.Name) {
			return nil
		}
		m.Path = append(m.Path, Key{Kind: kind, Name: m.Key.Name[:length]})
	}
	var sealedOK, lookupsOK bool
	m.WriteOnlyHashes, sealedOK = splitPairs(items["w"], fieldDigest, writeOnlyDigest)
	m.Lookups, lookupsOK = splitPairs(items["l"], shortHashDigest, shortHashDigest)
	if !sealedOK || !lookupsOK || m.Key.Kind == "" || m.Key.Name == "" {
		return nil
	}
	return m
}

func joinPairs(pairs map[string]string) string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		out.WriteString(name + pairs[name])
	}
	return out.String()
}

func splitPairs(text string, nameLength, valueLength int) (map[string]string, bool) {
	size := nameLength + valueLength
	if text == "" || len(text)%size != 0 {
		return nil, text == ""
	}
	pairs := make(map[string]string, len(text)/size)
	for ; text != ""; text = text[size:] {
		pairs[text[:nameLength]] = text[nameLength:size]
	}
	return pairs, true
}

// MarkerSizeLimit returns how many characters the field that carries the marker has. If that is the kind's description, shared is true,
// and used is how many of them the spec's own text takes.
func (k *Kind) MarkerSizeLimit(spec any) (room, used int, shared bool) {
	f := k.Field("description")
	if f == nil || f.Format != "description" {
		return MaxMarked, 0, false
	}
	room = MaxMarked
	if shorter, err := strconv.Atoi(f.Max); err == nil {
		room = shorter
	}
	return room, utf8.RuneCountInString(strings.Join(k.Texts(spec, f.Name), "")), true
}

// MarkerSize is the length of the longest marker that r can get, under any owner and policy.
func (k *Kind) MarkerSize(r *Resource) int {
	m := Marker{
		Owner: strings.Repeat("o", MaxOwner), Key: r.Key, Path: r.Path,
		// Keep, Approve, ApproveLoss and Temporary exclude each other.
		Flags:  Flags{Keep: true, Protect: true, Adopted: true, Disposable: r.Disposable},
		Digest: Digest(specDigest), WriteOnlyHashes: k.HashWriteOnly(r.Spec, nil, nil), Lookups: map[string]string{}, Group: r.Group, Stamp: ShortHash(""),
	}
	for _, at := range k.Refs(r.Spec) {
		if at.Ref.Existing != nil {
			m.Lookups[at.LookupHash()] = ShortHash("")
		}
	}
	for _, f := range r.Formulas {
		if f.Key != nil {
			m.SetKeyID(Digest(writeOnlyDigest))
		}
	}
	return len(m.String())
}
