package promises

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// drawSome returns those of the names that the dice keep.
func drawSome(check *rapid.T, what string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !rapid.Bool().Draw(check, what+" "+name) })
}

// drawCloud returns an operator's manifests. Their networks move between the projects, that of the credentials, and a tenant's.
func drawCloud(check *rapid.T, tenant string) string {
	list := func(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
	var text strings.Builder
	users := drawSome(check, "user", "ann", "bob", "eve")
	for _, user := range users {
		text.WriteString(rig.Doc2("User/"+user, ""))
	}
	var holders []string
	for _, user := range users {
		holders = append(holders, "{role: reader, user: "+user+"}")
	}
	for _, group := range drawSome(check, "group", "dev", "ops") {
		text.WriteString(rig.Doc2("Group/"+group, "members: "+list(drawSome(check, "member", users...))))
		holders = append(holders, "{role: member, group: "+group+"}")
	}

	projects := drawSome(check, "project", "red", "blue")
	for _, project := range projects {
		quota := drawSome(check, "quota", fmt.Sprintf("compute: {cores: %d}", rapid.IntRange(0, 2).Draw(check, "cores")), "network: {floatingIPs: 1}")
		text.WriteString(rig.Doc2("Project/"+project, "roles: "+list(drawSome(check, "role", holders...))+", quota: {"+strings.Join(quota, ", ")+"}"))
	}
	for _, flavor := range drawSome(check, "flavor", "private") {
		spec := fmt.Sprintf("vcpus: %d, ram: 512, isPublic: false, projects: ", rapid.IntRange(1, 2).Draw(check, "vcpus"))
		text.WriteString(rig.Doc2("Flavor/"+flavor, spec+list(drawSome(check, "access", projects...))))
	}
	for _, name := range drawSome(check, "network", "n0", "n1") {
		var shares []string
		for _, project := range drawSome(check, "share", projects...) {
			shares = append(shares, "{project: "+project+"}")
		}
		network := rig.Doc2("Network/"+name, "sharedWith: "+list(shares)) + rig.Doc2("Router/"+name, "externalNetwork: public") +
			rig.Doc2("Subnet/"+name, "cidr: 10.0.0.0/24, network: "+name+", router: "+name) +
			rig.Doc2("SecurityGroup/"+name, "rules: [{protocol: tcp, ports: 22}]")
		if project := rapid.SampledFrom(append([]string{"", "{existing: " + tenant + "}"}, projects...)).Draw(check, "project of "+name); project != "" {
			network = strings.ReplaceAll(network, "\npolicy:", "\nproject: "+project+"\npolicy:")
		}
		text.WriteString(network)
	}
	return text.String()
}

func TestAnyCloudBecomesAnyOtherAndNoTenantIsWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(check *rapid.T) {
		operator := rig.New(checker{t, check, dir}, rig.Options{Admin: true, Simulator: &simulator.Options{}})
		operator.Executor.Tick, operator.Guards.ApproveAll = 50*time.Microsecond, true
		operator.Apply("") // Neutron gives the admin's own project its default group

		// The tenant has the operator's owner name, and the same names for its objects.
		tenant := rig.New(checker{t, check, t.TempDir()}, rig.Options{Neighbour: operator, Owner: operator.Owner})
		theirs := rig.Doc2("Network/n0", "") + rig.Doc2("Router/n0", "") + rig.Doc2("SecurityGroup/n1", "")
		made := tenant.Apply(theirs)
		found := wholeCloud(operator)
		operator.Sim.ResetRequests()

		const placeholder = "THE-TENANT" // its name differs from run to run, and what is drawn must not
		from, to := drawCloud(check, placeholder), drawCloud(check, placeholder)
		check.Logf("from %s\n\nto %s", from, to)
		from, to = strings.ReplaceAll(from, placeholder, tenant.Name), strings.ReplaceAll(to, placeholder, tenant.Name)
		seed := rapid.Uint64().Draw(check, "seed")
		if seed%3 > 0 {
			operator.TakeShortcuts()
		}
		operator.Apply(from)
		switch rapid.SampledFrom([]string{"none", "faults", "kill", "lost state"}).Draw(check, "trouble") {
		case "faults":
			operator.Sim.SetHook(unreliable(seed))
			operator.Try(to)
			operator.Sim.SetHook(nil)
		case "kill":
			operator.Kill(to, "", 1+int(seed>>1%20), seed%2 == 0)
		case "lost state":
			operator.LoseState()
			operator.Idle(from)
		}
		operator.Apply(to)
		operator.Idle(to)
		operator.Destroy()

		require.Equal(check, found, wholeCloud(operator))
		for _, r := range operator.Sim.Requests() {
			for _, name := range []string{"Network/n0", "Router/n0", "SecurityGroup/n1"} {
				require.False(check, r.Writes() && strings.Contains(r.Path+string(r.Body), tenant.ID(made, name)), "%s writes to the tenant", r)
			}
		}
	})
}
