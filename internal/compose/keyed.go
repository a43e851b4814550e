package compose

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// keyed returns the formula of a field with the trait keyed, which is one value of a Secret. More people can read a marker than can
// read the repository, so nothing that is stored may follow from the value without the host's key, even where Git has it in the clear.
func (f *formula) keyed() resource.Formula {
	keyed := f.Formula
	if f.key == nil {
		return keyed // it names no Secret, which its spec refuses
	}
	if keyed.Unavailable == "" && f.key.Err() != nil {
		keyed.Unavailable = fmt.Sprintf("%s: a password's digest needs the host's key: %v", f.deferred.Position, f.key.Err())
	}
	names := slices.Sorted(maps.Keys(f.Secrets))
	keyed.Evaluate = func(read func(*resource.Input) (any, error)) (any, error) {
		value, err := f.userData(read)
		if err != nil {
			return nil, err
		}
		p := value.(resource.Payload)
		p.Source, p.Unkeyed = resource.ContentDigest(names...), ""
		if !f.key.IsKeyless() && (p.Text == "" || strings.ContainsAny(string(p.Text), "\r\n")) {
			return nil, errors.New(strings.Join(names, ", ") + " is empty or has a line break, so nobody could type it; write it on one line, with no | before it")
		}
		return p, nil
	}
	return keyed
}
