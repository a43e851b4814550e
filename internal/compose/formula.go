package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

// formula is a deferred text whose terms have been tried.
type formula struct {
	resource.Formula
	deferred *resource.Deferred
	// terms has one for each piece, which is nil for a known text.
	terms  []*term
	secret bool
	key    *secretkey.Key
	// example is the result on example values, if hasExample.
	example    any
	hasExample bool
	// id is the same wherever the text is written, for as long as it means the same.
	id string

	// last is the user data that was made of the values in lastOf.
	mu     sync.Mutex
	lastOf []any
	last   resource.Payload
}

// newFormula tries each term of a text.
func (x *expansion) newFormula(d *resource.Deferred, cloud string) (*formula, error) {
	f := &formula{deferred: d, hasExample: true, Formula: resource.Formula{Secrets: map[string]string{}}}
	examples := make([]any, len(d.Pieces))
	var identity []string
	for i, piece := range d.Pieces {
		var t *term
		examples[i] = piece.Text
		if piece.Term != nil {
			var err error
			t, err = x.try(piece.Term, cloud)
			if err != nil {
				return nil, err
			}
			f.add(t)
			examples[i] = t.example
		}
		f.terms = append(f.terms, t)
		identity = append(identity, fmt.Sprint(examples[i]))
		if !x.budget.Spend(len(identity[i])/resource.BytesPerStep + len(f.Inputs)/8) {
			return nil, errors.New(resource.BudgetExhausted)
		}
	}
	if f.hasExample {
		f.example = join(examples)
	}
	for _, in := range f.Inputs {
		identity = append(identity, in.Name)
	}
	f.id = resource.PlaceholderID(append(identity, fmt.Sprint(f.Secrets))...)
	f.Evaluate = f.data
	return f, nil
}

func (f *formula) add(t *term) {
	f.Inputs = append(f.Inputs, t.inputs...)
	maps.Copy(f.Secrets, t.secrets)
	f.secret = f.secret || t.secret
	f.hasExample = f.hasExample && t.hasExample
	f.Unknown = f.Unknown || t.withheld
	if t.key != nil {
		f.key, f.Key = t.key, t.key.Use()
	}
	if t.unavailable != nil {
		f.Unavailable = cmp.Or(f.Unavailable, fmt.Sprintf("%s: %v", t.Position, t.unavailable))
	}
}

// join returns the value of a text's pieces. The reader has made a text of each, unless there is only one.
func join(values []any) any {
	if len(values) == 1 {
		return values[0]
	}
	var joined strings.Builder
	for _, value := range values {
		text, _ := value.(string)
		joined.WriteString(text)
	}
	return joined.String()
}

// pieces returns the value of each piece. With masked, those that read a secret have a stand-in for it.
func (f *formula) pieces(read func(*resource.Input) (any, error), masked bool) ([]any, error) {
	values := make([]any, len(f.terms))
	for i, t := range f.terms {
		if t == nil {
			values[i] = f.deferred.Pieces[i].Text
			continue
		}
		value, err := t.value(read, masked && len(t.secrets) > 0)
		fault, located := errors.AsType[*expression.Error](err)
		switch {
		case located && masked && len(t.secrets) > 0:
			// It needs the secret in its true form, as base64.decode does. All that is public of it is how it is written.
			value = fmt.Sprint(t.Source, t.secrets)
		case located:
			return nil, fmt.Errorf("%s: %w", fault.Position, err)
		case err != nil:
			return nil, err
		}
		values[i] = value
	}
	return values, nil
}

func (f *formula) data(read func(*resource.Input) (any, error)) (any, error) {
	values, err := f.pieces(read, false)
	if err != nil {
		return nil, err
	}
	return join(values), nil
}

// userData evaluates the formula as a payload. Its Source is public, and its Digest is keyed if a secret went into it.
func (f *formula) userData(read func(*resource.Input) (any, error)) (any, error) {
	masked, err := f.pieces(read, true)
	if err != nil {
		return nil, err
	}
	real := masked
	if len(f.Secrets) > 0 && !f.key.IsKeyless() {
		real, err = f.pieces(read, false)
	}
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	values := slices.Concat(masked, real)
	if !reflect.DeepEqual(values, f.lastOf) {
		payload, err := f.payload(join(masked), join(real))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.deferred.Position, err)
		}
		f.last, f.lastOf = payload, values
	}
	if len(f.Secrets) > 0 && f.key.IsKeyless() {
		// A preview takes what is made of secrets as unchanged while a pass has made the same of the same inputs.
		known, _ := f.key.CachedResult(f.last.Source)
		return resource.Payload{Source: f.last.Source, Digest: cmp.Or(known.Digest, f.last.Source), Unkeyed: known.Unkeyed}, nil
	}
	return f.last, nil
}

func (f *formula) payload(masked, real any) (p resource.Payload, err error) {
	content, err := expression.Text(real)
	if err != nil {
		return p, err
	}
	if len(content) > nova.MaxUserData {
		return p, fmt.Errorf("the user data comes to more than the %d bytes that Nova takes; fetch the rest at boot", nova.MaxUserData)
	}
	p.Fill(content)
	if len(f.Secrets) == 0 {
		return p, nil
	}
	p.Source = resource.ContentDigest(fmt.Sprint(masked))
	if f.secret && f.key.Derives() {
		p.Unkeyed, p.Digest = p.Digest, f.key.Digest(content)
	}
	if !f.key.IsKeyless() {
		f.key.CacheResult(p.Source, resource.Payload{Digest: p.Digest, Unkeyed: p.Unkeyed})
	}
	return p, nil
}

// entry returns the formula of one entry of a list that has a fixed length.
func (f *formula) entry(index, length int) *resource.Formula {
	entry := f.Formula
	entry.Evaluate = func(read func(*resource.Input) (any, error)) (any, error) {
		value, err := f.data(read)
		if err != nil {
			return nil, err
		}
		if list, ok := value.([]any); ok && len(list) == length {
			return list[index], nil
		}
		return nil, fmt.Errorf("%s: %s", f.deferred.Position, lengthFromCloud)
	}
	return &entry
}

const lengthFromCloud = "each entry of this list is an object of its own, so Git alone must decide how many there are; " +
	"use address in place of addresses, and no filter on the cloud's values"
