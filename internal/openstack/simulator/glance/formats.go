package glance

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// signature is the bytes by which a disk format is known, and their place in the data.
type signature struct {
	format string
	offset int
	bytes  string
}

var signatures = []signature{
	{"qcow2", 0, "QFI\xfb"},
	{"qed", 0, "QED\x00"},
	{"vhd", 0, "conectix"},
	{"vhdx", 0, "vhdxfile"},
	{"vmdk", 0, "KDMV"},
	{"luks", 0, "LUKS\xba\xbe"},
	{"vdi", 64, "\x7f\x10\xda\xbe"},
	{"iso", 32769, "CD001"},
	{"gpt", 510, "\x55\xaa"},
}

func formatOf(data []byte) string {
	for _, s := range signatures {
		if len(data) > s.offset && bytes.HasPrefix(data[s.offset:], []byte(s.bytes)) {
			return s.format
		}
	}
	return "raw"
}

// refusesData reports whether the data is not of the image's format, or is a disk that is not safe to use.
func (s *Service) refusesData(r *core.Record, data []byte) bool {
	if !s.Has(ChecksDiskFormat) || r.Str("container_format") != "bare" {
		return false
	}
	stated, found := r.Str("disk_format"), formatOf(data)
	if found == "qcow2" && hasBackingFile(data) {
		return true
	}
	if stated == found || stated == "raw" {
		return false
	}
	return found != "raw" || slices.ContainsFunc(signatures, func(s signature) bool { return s.format == stated })
}

// hasBackingFile reads the place of that file's name from a qcow2 header.
func hasBackingFile(qcow2 []byte) bool {
	return len(qcow2) >= 16 && binary.BigEndian.Uint64(qcow2[8:]) != 0
}
