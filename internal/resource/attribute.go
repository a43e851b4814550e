package resource

import (
	"cmp"
	"net/netip"
	"slices"
)

// Attribute is a value of a resource that expressions can read, such as a port's address.
type Attribute struct {
	Name, Doc string
	// Example has the value's type and form. Validation, which has no cloud, evaluates expressions with it.
	Example any
	// Fields are those whose update changes the value. A new object changes it too.
	Fields []string
	// Read returns the value, or nil if the object does not have it. It is nil for an attribute that a composite takes from a part.
	Read func(of Subject) (any, error)
}

// Subject is what an attribute is read from.
type Subject struct {
	// Want is the desired spec, with its references resolved. It is nil for a lookup.
	Want any
	// Object is as the plan will leave it. Until its step is done it has no addresses, and may have no ID.
	Object *Object
	View   View
}

// CommonAttributes are those of every kind that has objects.
func CommonAttributes() []Attribute {
	return []Attribute{
		{Name: "id", Doc: "Its ID.", Example: "3f9c2a71-d0b4-4e0c-8a55-0123456789ab", Read: func(of Subject) (any, error) {
			return Stated(of.Object.ID), nil
		}},
		{Name: "name", Doc: "Its name in OpenStack.", Example: "name", Fields: []string{"name"}, Read: func(of Subject) (any, error) {
			return Stated(of.Object.Name), nil
		}},
	}
}

// Attribute returns the kind's attribute of that name, or nil.
func (k *Kind) Attribute(name string) *Attribute {
	if i := slices.IndexFunc(k.Attributes, func(a Attribute) bool { return a.Name == name }); i >= 0 {
		return &k.Attributes[i]
	}
	return nil
}

// Stated returns a text as an attribute's value, which is nil if the text is empty or not known yet.
func Stated(text string) any {
	if text == "" || IsPlaceholder(text) {
		return nil
	}
	return text
}

// ExampleAddress is the Example of an address.
const ExampleAddress = "10.0.0.10"

// SortedAddresses returns an object's addresses in an order that does not rest on the API's.
func SortedAddresses(o *Object) []Address {
	return slices.SortedFunc(slices.Values(o.Addresses), func(a, b Address) int {
		first, _ := netip.ParseAddr(a.IP)
		second, _ := netip.ParseAddr(b.IP)
		return cmp.Or(first.Compare(second), cmp.Compare(a.Subnet, b.Subnet))
	})
}

// MainAddress returns the first IPv4 address, else the first of all, else nil.
func MainAddress(addresses []Address) any {
	for _, address := range addresses {
		if ip, _ := netip.ParseAddr(address.IP); ip.Is4() {
			return address.IP
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	return addresses[0].IP
}

// AddressList returns addresses as an attribute's value, which is nil if there are none.
func AddressList(addresses []Address) any {
	if len(addresses) == 0 {
		return nil
	}
	list := make([]any, len(addresses))
	for i, address := range addresses {
		list[i] = address.IP
	}
	return list
}

// ReadMainAddress is the Read of an object's one address.
func ReadMainAddress(of Subject) (any, error) { return MainAddress(SortedAddresses(of.Object)), nil }
