package statestore

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

// A value of less than this is always stored whole.
const minPatched = 4 << 10

// patch gives a value in terms of an earlier one. Etcd keeps all that was ever written until someone compacts it, and the status
// of a large estate is megabytes of which a pass changes a few lines.
type patch struct {
	Base  string `json:"base"`
	Spans []span `json:"spans"`
}

// span is new text, followed by some bytes of the base.
type span struct {
	Text   string `json:"text,omitempty"`
	At     int    `json:"at,omitempty"`
	Length int    `json:"length,omitempty"`
}

// makePatch returns a patch that makes a value from one of those before, if that is much shorter than the value.
func makePatch(name string, value []byte, before map[string][]byte) (patch, bool) {
	if len(value) < minPatched || !utf8.Valid(value) {
		return patch{}, false
	}
	p := patch{Base: name}
	if len(before[name]) < minPatched { // it may be a variant of another, as the status of an unfinished pass is
		for other := range before {
			if len(before[other]) > len(before[p.Base]) {
				p.Base = other
			}
		}
	}
	p.Spans = diff(before[p.Base], value)
	const spanOverhead = 30
	size := 0
	for _, s := range p.Spans {
		size += len(s.Text) + spanOverhead
	}
	return p, size < len(value)/2
}

// diff cuts two JSON texts after each closing brace, and looks for the pieces of value in base. It takes linear time, which a
// shortest diff would not.
func diff(base, value []byte) []span {
	brace := []byte("}")
	places := map[string]int{}
	at := 0
	for piece := range bytes.SplitAfterSeq(base, brace) {
		places[string(piece)] = at
		at += len(piece)
	}
	var spans []span
	var text []byte
	for piece := range bytes.SplitAfterSeq(value, brace) {
		if len(spans) > 0 && len(text) == 0 {
			if last := &spans[len(spans)-1]; bytes.HasPrefix(base[last.At+last.Length:], piece) {
				last.Length += len(piece)
				continue
			}
		}
		if at, found := places[string(piece)]; found {
			spans = append(spans, span{Text: string(text), At: at, Length: len(piece)})
			text = text[:0]
		} else {
			text = append(text, piece...)
		}
	}
	if len(text) > 0 {
		spans = append(spans, span{Text: string(text)})
	}
	return spans
}

func (p patch) apply(before map[string][]byte) ([]byte, error) {
	base := before[p.Base]
	pieces := make([][]byte, 0, 2*len(p.Spans))
	for _, s := range p.Spans {
		if s.At < 0 || s.Length < 0 || s.Length > len(base)-s.At {
			return nil, errors.New("a patch does not fit its value")
		}
		pieces = append(pieces, []byte(s.Text), base[s.At:s.At+s.Length])
	}
	return bytes.Join(pieces, nil), nil
}
