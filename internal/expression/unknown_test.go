package expression

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

// undecided is a mapping none of whose entries has a value yet.
type undecided struct{}

func (undecided) Get(string) (any, error) { return nil, ErrUnknown }
func (undecided) Names() []string         { return []string{"x"} }

func TestAnUnknownValueEndsOnlyAnExpressionThatRestsOnIt(t *testing.T) {
	for source, want := range map[string]any{
		"m.x == 1 && false":                         false,
		"[m, {'x': 1}].exists(e, e.x == 1)":         true,
		"cidrContains('10.0.0.0/8', '10.0.0.0/7')":  false,
		"cidrContains('0.0.0.0/0', '::1') && m.x":   false,
		"cidrContains('::/0', 'fd00::1/64') || m.x": true,
		"m.x == 1 && true":                          ErrUnknown,
		"has(m.x)":                                  ErrUnknown,
		"m.?x.orValue(1) == 2":                      ErrUnknown,
		"m == {'x': 1}":                             ErrUnknown,
		"toJSON(m) == ''":                           ErrUnknown,
		"m.x in [1]":                                ErrUnknown,
	} {
		e, fault := NewCompiler([]string{"m"}).Compile(source, &resource.Budget{})
		require.Nil(t, fault, source)
		got, err := e.Evaluate(Data{"m": undecided{}}, &resource.Budget{})
		if err != nil {
			got = err
		}
		assert.Equal(t, want, got, source)
	}
}
