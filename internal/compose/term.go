package compose

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

// term is an expression that reads resources or secrets, with what a trial on example values has shown of it.
type term struct {
	*resource.Term
	estate *estate
	cloud  string

	inputs []*resource.Input
	// secrets has the Source of each key of a Secret that it reads, and key is the host's if there is any.
	secrets map[string]string
	key     *secretkey.Key
	// secret says that one of them is no public half. withheld says that this is a preview, which lacks a public one.
	secret, withheld bool
	unavailable      error
	// example is the trial's result, if hasExample. An expression can fail on example values and still be right.
	example    any
	hasExample bool

	// real and masked remember the last evaluation with the secrets, and the last with stand-ins for them.
	real, masked memo
}

type termKey struct {
	*resource.Term
	cloud string
}

// try evaluates a term on example values, once. That finds what it reads, and the errors that no values could mend.
func (x *expansion) try(written *resource.Term, cloud string) (*term, error) {
	if t := x.terms[termKey{written, cloud}]; t != nil {
		return t, nil
	}
	t := &term{Term: written, estate: x.estate, cloud: cloud, secrets: map[string]string{}}
	seen := map[resource.Input]bool{}
	input := func(in *resource.Input) (any, error) {
		if !seen[*in] {
			seen[*in] = true
			t.inputs = append(t.inputs, in)
		}
		return in.Attribute.Example, nil
	}
	example, err := t.evaluate(&x.budget, input, t.noteSecret)
	fault, located := errors.AsType[*expression.Error](err)
	if err != nil && (!located || !fault.OfValue || len(t.inputs)+len(t.secrets) == 0) {
		return nil, err
	}
	t.example, t.hasExample = example, err == nil
	x.terms[termKey{written, cloud}] = t
	return t, nil
}

func (t *term) noteSecret(name string, of *Secret, value SecretValue) (any, error) {
	t.secrets[name] = value.Source
	t.key = of.Key
	t.secret = t.secret || !value.Public
	t.withheld = t.withheld || value.Public && value.Withheld
	if t.unavailable == nil {
		t.unavailable = value.Unavailable
	}
	return standIn(value), nil
}

// standIn takes the place of a secret where the result must be public. It has what quoting and indenting would change.
func standIn(value SecretValue) string {
	if value.Public {
		return "ssh-ed25519 " + value.Source
	}
	return value.Source + " '\"\n" + value.Source
}

func (t *term) evaluate(budget *resource.Budget, input func(*resource.Input) (any, error), secret func(string, *Secret, SecretValue) (any, error)) (any, error) {
	r := &reading{estate: t.estate, cloud: t.cloud, input: input, secret: secret}
	return t.Evaluate(resource.Evaluation{Resources: r.resources, Budget: budget})
}

// otherExample returns the result for values of another shape, to see whether the length of a list rests on them.
func (t *term) otherExample(budget *resource.Budget) any {
	input := func(in *resource.Input) (any, error) {
		if list, ok := in.Attribute.Example.([]any); ok {
			return slices.Concat(list, list), nil
		}
		return in.Attribute.Example, nil
	}
	example, _ := t.evaluate(budget, input, func(_ string, _ *Secret, value SecretValue) (any, error) { return standIn(value), nil })
	return example
}

// value returns the term's value. With masked, each secret in it is a stand-in.
func (t *term) value(read func(*resource.Input) (any, error), masked bool) (any, error) {
	remembered := &t.real
	if masked {
		remembered = &t.masked
	}
	return remembered.get(read, func(read func(*resource.Input) (any, error)) (any, error) {
		value, err := t.evaluate(nil, read, func(name string, _ *Secret, value SecretValue) (any, error) {
			switch {
			case !value.Public && !t.secret, t.key == nil:
				return nil, &expression.Error{Position: t.Position, Message: name + " is read only for some values of the cloud; read it in every case"}
			case masked:
				return standIn(value), nil
			case value.Unavailable != nil:
				return nil, resource.Errorf(resource.Waiting, "%w", value.Unavailable)
			case value.Withheld:
				return nil, resource.Errorf(resource.Waiting, "a preview does not have %s", name)
			}
			return string(value.Text), nil
		})
		if fault, ok := errors.AsType[*expression.Error](err); ok && t.secret && !masked {
			return nil, &expression.Error{Position: fault.Position, Message: "the expression fails, and the reason is hidden because it may quote a secret; try it on a plain text"}
		}
		return value, err
	})
}

// memo is an evaluation, with the inputs that it read. It stands for as long as they have the same values.
type memo struct {
	mu    sync.Mutex
	done  bool
	reads []pastRead
	value any
	err   error
}

type pastRead struct {
	input *resource.Input
	// value is nil for one that was missing.
	value any
}

func (m *memo) get(read func(*resource.Input) (any, error), evaluate func(read func(*resource.Input) (any, error)) (any, error)) (any, error) {
	// No lock is held during a read, which may lead to another use of the same term.
	m.mu.Lock()
	done, reads, value, err := m.done, m.reads, m.value, m.err
	m.mu.Unlock()
	changed := func(past pastRead) bool {
		now, err := read(past.input)
		return !isAnswer(err) || !reflect.DeepEqual(now, past.value)
	}
	if done && !slices.ContainsFunc(reads, changed) {
		return value, err
	}
	reads = nil
	complete := true
	value, err = evaluate(func(in *resource.Input) (any, error) {
		now, err := read(in)
		complete = complete && isAnswer(err)
		reads = append(reads, pastRead{in, now})
		return now, err
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.reads, m.value, m.err = complete, reads, value, err
	return value, err
}

// isAnswer reports whether a read with this error says how the cloud is, and not just that it must wait.
func isAnswer(err error) bool {
	_, missing := errors.AsType[resource.Missing](err)
	return err == nil || missing
}
