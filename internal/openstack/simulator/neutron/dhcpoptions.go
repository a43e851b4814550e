package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// dhcpOption allows an entry of extra_dhcp_opts. Only two options may be blank.
func dhcpOption(v any) string {
	shortest := 1
	if name := attr.Obj(v)["opt_name"]; name == "router" || name == "classless-static-route" {
		shortest = 0
	}
	keys := map[string]schema.Check{"opt_name": schema.Text(1, 64), "opt_value": schema.Nullable(schema.Text(shortest, 255)), "ip_version": schema.Integer(4, 6)}
	return schema.Dict(keys, "opt_name", "opt_value")(v)
}

// changedDHCPOptions gives a port's options after a request. Those that it does not name stay, and a null value removes one.
func changedDHCPOptions(stored, requested any) []any {
	options := append([]any{}, attr.List(stored)...)
	for _, option := range attr.Objects(requested) {
		option = attr.Merged(object{"ip_version": 4}, option)
		options = slices.DeleteFunc(options, func(other any) bool {
			return attr.Obj(other)["opt_name"] == option["opt_name"] && attr.Int(attr.Obj(other)["ip_version"]) == attr.Int(option["ip_version"])
		})
		if option["opt_value"] != nil {
			options = append(options, option)
		}
	}
	return options
}
