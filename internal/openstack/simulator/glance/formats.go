package glance

import (
	"bytes"
	"fmt"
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

// formatMismatch returns Glance's complaint about an image's data, or "" if it has none.
func (s *Service) formatMismatch(r *core.Record, data []byte) string {
	stated, found := r.Str("disk_format"), formatOf(data)
	if !s.Has(ChecksDiskFormat) || r.Str("container_format") != "bare" || stated == found || stated == "raw" {
		return ""
	}
	hasSignature := slices.ContainsFunc(signatures, func(s signature) bool { return s.format == stated })
	if found == "raw" && !hasSignature {
		return ""
	}
	return fmt.Sprintf("Image disk_format %s does not match stream data %s", stated, found)
}
