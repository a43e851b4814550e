package cinder

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Some back ends round a size up: PowerFlex makes 24 GiB when it is asked for 20. Such a volume gets the metadata entry
// osgitops-size: 20/24, and is read as having 20 GiB for as long as it really has 24. So 20 is no change, 22 needs no
// extension, and 18 is still refused.
const (
	roundingKey    = "osgitops-size"
	roundingFormat = "%d/%d"
)

func (v *Volume) realSize() int { return max(v.Size, v.RoundedSize) }

// readRounding applies the entry to an observed spec, unless the volume has been extended since.
func readRounding(metadata rest.Attributes, spec *Volume) {
	var asked, made int
	_, err := fmt.Sscanf(metadata.Text(roundingKey), roundingFormat, &asked, &made)
	if err == nil && made == spec.Size && asked < made {
		spec.Size = asked
		spec.RoundedSize = made
	}
}

// withRounding adds to an update's changes what makes the entry true afterwards. It is for updates that extend nothing.
func withRounding(changes rest.EntryChanges, w resource.Write) rest.EntryChanges {
	want, have := w.Spec.(*Volume), w.Object.Spec.(*Volume)
	switch {
	case have.RoundedSize > 0 && (w.Marker == nil || want.Size == have.RoundedSize):
		changes.Remove = append(changes.Remove, roundingKey)
	case w.Changes("size"):
		changes.Set[roundingKey] = fmt.Sprintf(roundingFormat, want.Size, have.realSize())
	}
	return changes
}

// checkRounding refuses to put a volume's greater size down to rounding if its create, which was cut off, was for another manifest.
func checkRounding(w resource.Write) error {
	want, have := w.Spec.(*Volume), w.Object.Spec.(*Volume)
	if want.Size < have.Size && lacksStamp(w.Object) && w.Marker != nil && w.Marker.Digest != w.Object.Marker.Digest {
		return cannotShrink(have.Size, want.Size)
	}
	return nil
}

func cannotShrink(from, to int) error {
	return fmt.Errorf("a volume cannot shrink from %d GiB to %d; set size to %d or more", from, to, from)
}
