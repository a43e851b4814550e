package resource

import (
	"context"
	"fmt"
	"strings"
)

// Contents are what is in an object that has Encloses set, or the reason why that is not known.
type Contents struct {
	// Occupants come in the order in which a person would remove them.
	Occupants []Occupant
	// Unseen names the services that show nobody else what is in it. The step that deletes it says so.
	Unseen []string
	// WhyConfirm, if set, says why a person must confirm that it is empty.
	WhyConfirm string
	Err        error
}

// Occupant is an object in an ObjectID. It need not be of any kind, so Noun is what people call it: "server".
type Occupant struct{ Noun, ID, Name string }

func (o Occupant) String() string {
	if o.Name == "" || o.Name == o.ID {
		return fmt.Sprintf("the %s %s", o.Noun, o.ID)
	}
	return fmt.Sprintf("the %s %s (%s)", o.Noun, o.Name, o.ID)
}

// StillHas says that some occupants, of which it names the first few, keep an object from being deleted.
func StillHas(occupants []Occupant) string {
	const most = 5
	var names []string
	for _, o := range occupants[:min(len(occupants), most)] {
		names = append(names, o.String())
	}
	text := "it still has " + strings.Join(names, ", ")
	if len(occupants) > most {
		text += " and more"
	}
	return text + "; it is deleted once it is empty"
}

// Inspector is a Cloud whose objects can have Encloses set.
type Inspector interface {
	// Contents reads what is in such an object.
	Contents(ctx context.Context, kind, id string) Contents
}
