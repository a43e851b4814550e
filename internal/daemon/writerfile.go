package daemon

import (
	"encoding/json"
	"slices"
)

// maxStandbys bounds the daemons that the writer file lists as standing by.
const maxStandbys = 8

// writerFile is the status branch's writer file. It does not expire. Its JSON is a stored format.
type writerFile struct {
	// Writer is the one daemon that may write to the cloud. It is zero if the branch names none.
	Writer identity `json:"writer"`
	// Standbys have noticed the writer, and have stopped writing.
	Standbys []identity `json:"standbys,omitempty"`
}

// parseWriterFile returns the zero value for a file that is not valid.
func parseWriterFile(data []byte) writerFile {
	var read writerFile
	if json.Unmarshal(data, &read) != nil || read.Writer.ID == "" {
		return writerFile{}
	}
	r := writerFile{Writer: read.Writer.sanitized()}
	for _, standby := range read.Standbys[:min(len(read.Standbys), maxStandbys)] {
		r.Standbys = append(r.Standbys, standby.sanitized())
	}
	return r
}

func (r writerFile) encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // it holds only strings
	return append(data, '\n')
}

func (r writerFile) standsBy(id string) bool {
	return slices.ContainsFunc(r.Standbys, func(standby identity) bool { return standby.ID == id })
}
