package neutron

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

const extensionList = "network extension"

// extensionChoices are Neutron's extensions. They are read only for a step that sets a field which needs one.
func extensionChoices() rest.ChoiceList {
	return rest.ChoiceList{Name: extensionList, Service: client.Network, Path: "extensions", Key: "extensions", Attribute: "alias"}
}

// checkExtension refuses a field that is stated, if the cloud lacks the extension that brings it.
func checkExtension(view resource.View, stated bool, field, alias string) error {
	if !stated {
		return nil
	}
	if err := view.CheckChoice(extensionList, alias); err != nil {
		return fmt.Errorf("cannot set %s: %w", field, err)
	}
	return nil
}
