package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestBadSharesAndContainersSayWhereAndWhatToDo(t *testing.T) {
	for _, c := range []struct{ kind, spec, message string }{
		{"Share", "size: 1, access: [{to: }]", "access[0].to is required"},
		{"Share", "size: 1, access: [{to: []}]", "access[0].to is required"},
		{"Share", "size: 1, access: [{level: ro}]", "access[0].to is required"},
		{"Share", "size: 1, access: [{to: 10.0.0.1, level: }]", "access[0].level is empty, which can widen access"},
		{"Share", "size: 1, access: [{to: alice}]", "for a name, set type to user, cert or cephx"},
		{"Share", "size: 1, access: [{to: 10.0.0.5/24}]", "write 10.0.0.5 for that client, or 10.0.0.0/24 for all"},
		{"Share", "size: 1, access: [{to: bob, type: user}]", "use 4 to 255 characters"},
		{"Share", "size: 1, access: [{to: client.web, type: cephx}]", "is not a Ceph identity"},
		{"Share", "size: 1, access: [{to: 10.0.0.1}, {to: 10.0.0.1/32, level: ro}]", "10.0.0.1 has both rw and ro"},
		{"Share", `size: 1, metadata: {a: ""}`, `the value of "a" is empty`},
		{"Share", "size: 1, metadata: {osgitops: a}", "is reserved"},
		{"ShareNetwork", "network: {existing: a}", "needs the subnet too"},
		{"Container", "name: a/b", "with no slash"},
		{"Container", `name: ".."`, "is not valid"},
		{"Container", `name: ""`, "is not valid"},
		{"Container", "name: " + strings.Repeat("ü", 129), "1 to 256 bytes"},
		{"Container", `read: ["a:b,.r:*"]`, "has a comma"},
		{"Container", `read: ["a:b\r\nX-Container-Write: *:*"]`, "control character"},
		{"Container", `read: [".r:"]`, "names no referrer"},
		{"Container", `read: ["1234:"]`, "lacks its project or its user"},
		{"Container", `write: [".r:*"]`, "is only for read"},
		{"Container", "quota: ", "quota is empty, which can widen access"},
		{"Container", "quota: {bytes: }", "quota.bytes is empty, which can widen access"},
		{"Container", "quota: {objects: -1}", "less than the minimum"},
		{"Container", "versioning: ", "versioning is empty"},
		{"Container", "metadata: {Web_Index: a}", "lower-case letters"},
		{"Container", "metadata: {temp-url-key: a}", "is reserved"},
		{"Container", `metadata: {a: "b\nc"}`, "on one line"},
	} {
		errs := files{"a.yaml": native(c.kind, "it", "{"+c.spec+"}")}.errors(".")
		assert.Regexp(t, `^a\.yaml:\d+:\d+: `+c.kind+"/it: ", errs, c.spec)
		assert.Contains(t, errs, c.message, c.spec)
	}
}

func TestORCsShareNetworkIsTheNativeOne(t *testing.T) {
	all := files{
		"a.yaml": orc("ShareNetwork", "a", "resource: {name: files, description: text, networkRef: app, subnetRef: app}"),
		"b.yaml": native("ShareNetwork", "b", "{name: files, description: text, network: app, subnet: app}"),
		"c.yaml": orc("ShareNetwork", "c", "managementPolicy: unmanaged\n  import: {filter: {name: files, description: text}}"),
	}.load(t, ".")
	assert.Equal(t, all[1].Spec, all[0].Spec)
	assert.Equal(t, &resource.Filter{Name: "files", Description: "text", AlsoManaged: true}, all[2].Existing)
}
