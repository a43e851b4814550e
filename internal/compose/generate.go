package compose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

// Generator says what to generate for one key of a Secret.
type Generator struct {
	Type   string `json:"type" spec:"required" enum:"password,ssh" doc:"A password of letters and digits, or an Ed25519 key whose public half is under KEY.pub."`
	Length int    `json:"length" min:"8" max:"1024" doc:"How long a password is. Default: 32."`
}

const (
	generateSSH     = "ssh"
	publicSuffix    = ".pub"
	defaultPassword = 32
)

var _ resource.Validator = (*Secret)(nil)

// Validate implements resource.Validator.
func (s *Secret) Validate(errs *resource.FieldErrors) {
	if s.Seed != "" && len(s.Generate) == 0 {
		errs.Add("seed", "seed is for generated values, and there are none; add generate, or remove it")
	}
	for _, key := range slices.Sorted(maps.Keys(s.Generate)) {
		g, path := s.Generate[key], "generate."+key
		for _, e := range resource.Check(&g) {
			errs.Add(path, "%s: %s", path, e.Message)
		}
		s.Generate[key] = g
		_, stated := s.Values[key]
		_, halfStated := s.Values[key+publicSuffix]
		_, halfGenerated := s.Generate[key+publicSuffix]
		switch {
		case !resource.IsName(key):
			errs.Add(path, "the key %q is not valid: %s", key, resource.NameRule)
		case stated || g.Type == generateSSH && (halfStated || halfGenerated):
			errs.Add(path, "%s: the Secret has this key twice; remove one", path)
		case g.Type == generateSSH && g.Length != 0:
			errs.Add(path, "%s: an SSH key has no length; leave that out", path)
		}
	}
}

// Keys lists the Secret's keys, the generated ones too.
func (s *Secret) Keys() []string {
	keys := slices.Collect(maps.Keys(s.Values))
	for key, g := range s.Generate {
		keys = append(keys, key)
		if g.Type == generateSSH {
			keys = append(keys, key+publicSuffix)
		}
	}
	slices.Sort(keys)
	return keys
}

// SecretValue is one key of a Secret, as far as this host can read it.
type SecretValue struct {
	Text resource.Hidden
	// Source identifies the value as Git has it, and says nothing of one that is encrypted or generated.
	Source string
	// Public says that it is the public half of a key, and Generated that the host's key gives it.
	Public, Generated bool
	// Withheld says that this is a preview, which does not have the text.
	Withheld bool
	// Unavailable says why the text cannot be had.
	Unavailable error
}

// Value returns the value under a key. name is the Secret's own.
func (s *Secret) Value(name, key string) (SecretValue, bool) {
	if stated, ok := s.Values[key]; ok {
		value := SecretValue{Text: stated.Text, Source: stated.Source, Withheld: s.Key.IsKeyless() && s.Encrypted[key]}
		if s.Locked != "" && stated.Digest == "" {
			value.Unavailable = fmt.Errorf("secret %q cannot be read: %s", name, s.Locked)
		}
		return value, true
	}
	g, found := s.Generate[key]
	private, public := strings.CutSuffix(key, publicSuffix)
	public = public && !found && s.Generate[private].Type == generateSSH
	if public {
		g, key = s.Generate[private], private
	} else if !found {
		return SecretValue{}, false
	}
	return s.generated(name, key, g, public), true
}

func (s *Secret) generated(name, key string, g Generator, public bool) SecretValue {
	seed, length := cmp.Or(s.Seed, name), cmp.Or(g.Length, defaultPassword)
	value := SecretValue{Public: public, Generated: true, Withheld: !s.Key.Derives()}
	value.Source = resource.ContentDigest("generated", seed, key, g.Type, strconv.Itoa(length), strconv.FormatBool(public))
	switch {
	case s.Key.Err() != nil:
		value.Unavailable = fmt.Errorf("secret %q cannot be generated: %w", name, s.Key.Err())
	case value.Withheld && public:
		known, ok := s.Key.CachedResult(value.Source)
		value.Text, value.Withheld = known.Text, !ok
	case value.Withheld:
	case g.Type != generateSSH:
		value.Text = resource.Hidden(s.Key.Password(seed, key, min(max(length, 0), secretkey.MaxPassword)))
	default:
		private, half := s.Key.SSH(seed, key)
		value.Text = resource.Hidden(private)
		if public {
			value.Text = resource.Hidden(half)
			s.Key.CacheResult(value.Source, resource.Payload{Text: value.Text})
		}
	}
	return value
}

// forTemplate returns a value that an expression may put into user data. An encrypted one needs the host's key too: the
// template is public, so a plain digest of its result would let a reader of the marker test guesses of the value.
func (s *Secret) forTemplate(name, key string) (SecretValue, bool) {
	value, found := s.Value(name, key)
	if found && value.Unavailable == nil && s.Encrypted[key] && s.Key.Err() != nil {
		value.Unavailable = fmt.Errorf("secret %q is used in an expression, whose digest needs the host's key: %w", name, s.Key.Err())
	}
	return value, found
}

// checkSeeds refuses two Secrets that would generate the same value, as all the stacks of a module do that writes its seed out.
func (x *expansion) checkSeeds() {
	type origin struct{ seed, key string }
	first := map[origin]*resource.Resource{}
	for _, r := range x.resources {
		secret, ok := x.manifest(r).Spec.(*Secret)
		if !ok {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(secret.Generate)) {
			at := origin{cmp.Or(secret.Seed, r.Key.Name), key}
			if other := first[at]; other != nil {
				x.fail(r, "spec.seed", "it has the seed %q and the key %q, as %s does, so both would have one value; give each a seed of its own", at.seed, key, x.place(other))
				break
			}
			first[at] = r
		}
	}
}
