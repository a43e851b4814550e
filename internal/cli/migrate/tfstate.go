package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/textfile"
)

const (
	maxStateSize = 256 << 20
	stateVersion = 4

	pullAdvice      = "give the output of `tofu state pull` or `tofu show -json`, or of terraform's"
	encryptedAdvice = "it is encrypted; in its folder, run `tofu show -json | osgitops export DIR --from-tfstate -`"
	planAdvice      = "it is a plan, and not a state; " + pullAdvice + ", with no plan file"
)

// stateFile has the members of a state and of the output of `show -json` that are read, and those that tell other files from them.
// Outputs, variables and private data are never decoded.
type stateFile struct {
	Version   *int            `json:"version"`
	Resources []stateResource `json:"resources"`

	FormatVersion string `json:"format_version"`
	Values        struct {
		Root shownModule `json:"root_module"`
	} `json:"values"`

	Backend       present `json:"backend"`
	EncryptedData present `json:"encrypted_data"`
	PlannedValues present `json:"planned_values"`
	Changes       present `json:"resource_changes"`
}

// present says that a member is there, and drops its value.
type present bool

// UnmarshalJSON implements json.Unmarshaler.
func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

type stateResource struct {
	Module, Mode, Type, Name, Provider string
	Instances                          []struct {
		Key            json.RawMessage `json:"index_key"`
		Status         string
		Deposed        string
		Provider       string
		Attributes     attributes
		FlatAttributes attributes `json:"attributes_flat"`
	}
}

type shownModule struct {
	Address   string
	Children  []shownModule `json:"child_modules"`
	Resources []struct {
		Mode, Type, Name string
		Provider         string          `json:"provider_name"`
		Key              json.RawMessage `json:"index"`
		Tainted          bool
		Deposed          string `json:"deposed_key"`
		Values           attributes
	}
}

// attributes stay as JSON until one is asked for by name, and only IDs and regions are.
type attributes map[string]json.RawMessage

// text returns an attribute, or "" if it is no text.
func (a attributes) text(name string) (value string) {
	_ = json.Unmarshal(a[name], &value)
	return value
}

func (a attributes) has(name string) bool { return len(a[name]) > 0 && string(a[name]) != "null" }

func (a attributes) blocks(name string) (blocks []attributes) {
	_ = json.Unmarshal(a[name], &blocks)
	return blocks
}

// ReadState reads a state of Terraform or OpenTofu, or the output of `show -json`. Its errors quote nothing of the input.
func ReadState(r io.Reader) (*Inventory, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxStateSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxStateSize {
		return nil, fmt.Errorf("it is larger than %d MiB; check that it is a state", maxStateSize>>20)
	}
	file, err := decodeState(data)
	if err != nil {
		return nil, err
	}
	inv, program := &Inventory{noun: "the state"}, "terraform"
	types, isOpenStack := stateTypes(), false
	for i, in := range file.instances() {
		if strings.Contains(in.provider, "registry.opentofu.org/") {
			program = "tofu"
		}
		if in.mode == "data" {
			continue
		}
		e, err := in.entry(types)
		if err != nil {
			return nil, fmt.Errorf("it is damaged: its instance number %d %w; %s", i+1, err, pullAdvice)
		}
		inv.entries = append(inv.entries, e)
		isOpenStack = isOpenStack || strings.HasPrefix(in.typeName, providerPrefix)
	}
	switch {
	case len(inv.entries) == 0:
		return nil, errors.New("it manages no resources; check the folder and the workspace that it comes from")
	case !isOpenStack:
		return nil, errors.New("its resources are all of other providers than OpenStack's; check the folder and the workspace that it comes from")
	}
	// The two formats list them in different orders, and the order decides between two entries that want one name.
	slices.SortStableFunc(inv.entries, func(a, b *entry) int { return strings.Compare(a.address, b.address) })
	inv.releaseSteps = func(taken []*entry, to destination) (string, map[string][]byte) {
		return stateSteps(program, taken, len(inv.entries), to), nil
	}
	return inv, nil
}

func decodeState(data []byte) (*stateFile, error) {
	for start, advice := range map[string]string{
		"PK\x03\x04": planAdvice, "\x1f\x8b": "it is compressed; unpack it first",
		"age-encryption.org/": "it is encrypted; decrypt it first", "-----BEGIN": "it is encrypted; decrypt it first",
		"$ANSIBLE_VAULT": "it is encrypted; decrypt it first", "\x00GITCRYPT": "it is encrypted; decrypt it first",
	} {
		if bytes.HasPrefix(data, []byte(start)) {
			return nil, errors.New(advice)
		}
	}
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("it is damaged or encrypted: %w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty, as the file is where a backend keeps the state; " + pullAdvice)
	}

	var file stateFile
	var syntax *json.SyntaxError
	err = json.Unmarshal(data, &file) // after a value of the wrong type, it still fills in the others
	switch {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("it is damaged or no state: %s; %s", describeSyntaxError(data, syntax), pullAdvice)
	case bool(file.EncryptedData):
		return nil, errors.New(encryptedAdvice)
	case bytes.Contains(data, []byte(`"ENC[AES256_GCM,`)) && err != nil:
		return nil, errors.New("it is encrypted with SOPS; decrypt it first")
	case bool(file.PlannedValues || file.Changes):
		return nil, errors.New(planAdvice)
	case bool(file.Backend) && len(file.Resources) == 0:
		return nil, errors.New("it only says which backend keeps the state; " + pullAdvice)
	case file.FormatVersion == "" && file.Version == nil:
		return nil, errors.New("it is JSON, but no state; " + pullAdvice)
	case err == nil && file.Version != nil && *file.Version < stateVersion:
		return nil, errors.New("it has the format of Terraform 0.11 or earlier; `terraform refresh` with 0.12 or 0.13 brings it up to date")
	case file.Version != nil && *file.Version > stateVersion:
		return nil, errors.New("it has a format that is newer than version 4; give the output of `tofu show -json`, or of terraform's")
	case file.FormatVersion != "" && !strings.HasPrefix(file.FormatVersion, "0.") && !strings.HasPrefix(file.FormatVersion, "1."):
		return nil, errors.New("it has a format that is newer than version 1 of `show -json`; give the output of `tofu state pull`, or of terraform's")
	case err != nil:
		return nil, errors.New("it is damaged: a value is not of the type that a state has there; " + pullAdvice)
	}
	return &file, nil
}

// describeSyntaxError says where the JSON breaks. The decoder's own message would quote a character, which may be a secret's.
func describeSyntaxError(data []byte, err *json.SyntaxError) string {
	if strings.Contains(err.Error(), "unexpected end") {
		return "its JSON is cut short"
	}
	before := data[:max(err.Offset-1, 0)]
	line := bytes.Count(before, []byte("\n")) + 1
	return fmt.Sprintf("it stops being JSON at line %d, column %d", line, len(before)-bytes.LastIndexByte(before, '\n'))
}

func (f *stateFile) instances() (all []instance) {
	for _, r := range f.Resources {
		for _, in := range r.Instances {
			if in.Attributes == nil {
				in.Attributes = in.FlatAttributes
			}
			all = append(all, instance{
				module: r.Module, mode: r.Mode, typeName: r.Type, name: r.Name, provider: r.Provider + in.Provider,
				key: in.Key, tainted: in.Status == "tainted", deposed: in.Deposed != "", attributes: in.Attributes,
			})
		}
	}
	return append(all, f.Values.Root.instances()...)
}

func (m shownModule) instances() (all []instance) {
	for _, r := range m.Resources {
		all = append(all, instance{
			module: m.Address, mode: r.Mode, typeName: r.Type, name: r.Name, provider: r.Provider,
			key: r.Key, tainted: r.Tainted, deposed: r.Deposed != "", attributes: r.Values,
		})
	}
	for _, child := range m.Children {
		all = append(all, child.instances()...)
	}
	return all
}
