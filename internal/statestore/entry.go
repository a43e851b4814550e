package statestore

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"

	"github.com/osgitops/osgitops/internal/resource"
)

// entry is one write, as the log in etcd has it. Its JSON is a stored format, which docs/formats.md describes.
type entry struct {
	Records map[string]*resource.Record `json:"records,omitempty"`
	Values  map[string]json.RawMessage  `json:"values,omitempty"`
	Patches map[string]patch            `json:"patches,omitempty"`
}

// newEntry describes changes to a state that has the values before.
func newEntry(changes content, before map[string][]byte) entry {
	e := entry{map[string]*resource.Record{}, map[string]json.RawMessage{}, map[string]patch{}}
	for key, record := range changes.records {
		e.Records[recordName(key)] = record
	}
	for name, value := range changes.values {
		if p, shorter := makePatch(name, value, before); shorter {
			e.Patches[name] = p
		} else {
			e.Values[name] = value
		}
	}
	return e
}

// changes is the reverse of newEntry.
func (e entry) changes(before map[string][]byte) (content, error) {
	changes := newContent()
	for name, record := range e.Records {
		key, err := parseRecordName(name)
		if err != nil {
			return changes, err
		}
		changes.records[key] = record
	}
	for name, value := range e.Values {
		changes.values[name] = value
	}
	for name, p := range e.Patches {
		value, err := p.apply(before)
		if err != nil {
			return changes, err
		}
		changes.values[name] = value
	}
	return changes, nil
}

// packer turns entries into compressed JSON and back. It keeps gzip's tables, which cost more to make than a small entry to pack.
type packer struct {
	writer *gzip.Writer
	reader gzip.Reader
}

func (p *packer) pack(e entry) ([]byte, error) {
	var packed bytes.Buffer
	if p.writer == nil {
		p.writer = gzip.NewWriter(&packed)
	}
	p.writer.Reset(&packed)
	encoder := json.NewEncoder(p.writer)
	encoder.SetEscapeHTML(false) // values must come back byte for byte, or later patches would not fit
	err := errors.Join(encoder.Encode(e), p.writer.Close())
	return packed.Bytes(), err
}

func (p *packer) unpack(packed []byte) (entry, error) {
	var e entry
	if err := p.reader.Reset(bytes.NewReader(packed)); err != nil {
		return e, err
	}
	data, err := io.ReadAll(&p.reader) // only at the end does gzip compare its checksum
	if err != nil {
		return e, err
	}
	err = json.Unmarshal(data, &e)
	return e, err
}
