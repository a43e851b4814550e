// Package wronghook must not compile.
package wronghook

import "github.com/osgitops/osgitops/internal/resource"

type desk struct{}

func (*desk) summary() []string { return nil }

func (*desk) Validate() error { return nil }

var _ resource.Validator = (*desk)(nil)

var _ = resource.Define(resource.Def[*desk]{
	Summary: (*desk).summary,
	Lock:    func(*resource.Meta) string { return "" },
})
