package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// instance is a resource's instance, from either format.
type instance struct {
	module, mode, typeName, name, provider string
	key                                    json.RawMessage
	tainted, deposed                       bool
	attributes                             attributes
}

const identifier = `[\pL\p{Nl}_][\pL\pM\pN\p{Pc}-]*`

var (
	validIdentifier = regexp.MustCompile(`^` + identifier + `$`)
	moduleStep      = regexp.MustCompile(`^module\.(` + identifier + `)(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?(?:\.|$)`)
)

// entry returns what the instance stands for. Its error continues a sentence about the instance.
func (in instance) entry(types map[string]func(attributes) target) (*entry, error) {
	e, valid := in.named()
	if !valid {
		return nil, errors.New("has no valid address")
	}
	typeName, isOurs := strings.CutPrefix(in.typeName, providerPrefix)
	locate, known := types[typeName]
	switch {
	case in.deposed:
		e.address += " (deposed)"
		if known && isOurs {
			e.address += fmt.Sprintf(" %q", in.attributes.text("id")) // in other types, even the ID can be a secret
		}
		e.obstacle = "it was replaced, and waits to be deleted; let an apply of the old tool do that first, or delete it by hand"
		return e, nil
	case !isOurs:
		e.obstacle = "it is of another provider"
		return e, nil
	case typeName == "orchestration_stack_v1":
		e.obstacle = "it is a Heat stack; export that with --from-heat"
		return e, nil
	case !known:
		e.obstacle = noKindFor(in.typeName)
		return e, nil
	}
	a := in.attributes
	e.target = locate(a)
	if e.kind == "" {
		e.obstacle = noKindFor("this sort of " + in.typeName)
		return e, nil
	}
	if slices.Contains(e.ids, "") {
		return nil, fmt.Errorf("(%s) has no ID", e.address)
	}
	e.login, e.region, e.project = in.provider, a.text("region"), projectOf(in.typeName, a)
	if in.tainted {
		e.remark = "it is tainted, so the old tool would have replaced it; it is taken over as it is"
	}
	if e.kind == "Server" {
		e.uses, e.madeVolumes = devicesOf(a)
	}
	return e, nil
}

// named returns an entry with the instance's address, as `tofu state list` writes it, and the words of its name.
func (in instance) named() (e *entry, valid bool) {
	e = &entry{address: in.typeName + "." + in.name}
	if in.mode != "managed" || !validIdentifier.MatchString(in.typeName) || !validIdentifier.MatchString(in.name) {
		return nil, false
	}
	for rest := in.module; rest != ""; {
		step := moduleStep.FindStringSubmatch(rest)
		if step == nil || strings.ContainsFunc(step[0], func(r rune) bool { return !unicode.IsPrint(r) }) {
			return nil, false
		}
		key, err := strconv.Unquote(step[2])
		if err != nil {
			key = step[2]
		}
		e.words = append(e.words, step[1], key)
		rest = rest[len(step[0]):]
	}
	if in.module != "" {
		e.address = in.module + "." + e.address
	}
	// By custom, a module's main resource is called "this", which says nothing.
	if in.module == "" || in.name != "this" {
		e.words = append(e.words, in.name)
	}

	var text string
	var number uint64
	switch {
	case len(in.key) == 0 || string(in.key) == "null":
	case json.Unmarshal(in.key, &text) == nil:
		e.address += "[" + quoteKey(text) + "]"
		e.words = append(e.words, text)
	case json.Unmarshal(in.key, &number) == nil:
		e.address += fmt.Sprintf("[%d]", number)
		e.words = append(e.words, strconv.FormatUint(number, 10))
	default:
		return nil, false
	}
	return e, true
}

// quoteKey writes a key of for_each as a string of HCL, which has fewer escapes than Go, and two sequences that start a template.
func quoteKey(key string) string {
	escapes := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "${", "$${", "%{", "%%{")
	var out strings.Builder
	for _, r := range escapes.Replace(key) {
		switch {
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return `"` + out.String() + `"`
}
