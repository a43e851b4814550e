package conformance

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// shopExample returns the example under a domain that no other project has.
func shopExample(p *rig.Project) string {
	p.NeedsService(client.DNS)
	p.StopTranscript()
	return strings.ReplaceAll(p.UseExample("shop"), ".example.org\n", "."+p.Name+".example.org\n")
}

func TestTheShopExampleIsMadeRestoredAndDestroyed(t *testing.T) {
	p := anyCloud(t)
	text := shopExample(p)
	result := p.Apply(text)
	assert.Contains(t, result.Last.Outputs, planner.Output{Name: "production", Value: "https://www.shop." + p.Name + ".example.org/"})

	passwords := map[string]bool{}
	for _, stack := range []string{"staging", "production"} {
		records := p.ByHand(client.DNS, http.MethodGet, "zones/"+p.ID(result, "DNSZone/"+stack)+"/recordsets?type=A", nil)["recordsets"].([]any)
		require.Len(t, records, 1)
		assert.Equal(t, []any{firstAddress(p, result, "FloatingIP/"+stack)}, records[0].(attrs)["records"])

		assert.Regexp(t, `(?m)^ +\S+:/\S+ /srv/shop/uploads nfs `, p.UserData(p.ID(result, "Server/"+stack+"-web-0")))
		database := p.UserData(p.ID(result, "Server/"+stack+"-db"))
		password := regexp.MustCompile(`PASSWORD '(\w{32})'`).FindStringSubmatch(database)[1]
		passwords[password] = true
		assert.Contains(t, p.UserData(p.ID(result, "Server/"+stack+"-api-0")), password+"@"+firstAddress(p, result, "Port/"+stack+"-db-0"))

		var login []string
		for _, setting := range regexp.MustCompile(`OS_(?:AUTH_URL|APPLICATION_\w+)=(\S+)`).FindAllStringSubmatch(database, -1) {
			login = append(login, setting[1])
		}
		_, err := guestClient(p, strings.Join(login, " ")).Login(t.Context())
		assert.NoError(t, err)
	}
	assert.Len(t, passwords, 2)
	p.Idle(text)
	p.LoseState()
	p.Idle(text)

	text = strings.Replace(text, "snapshots: []", "snapshots: [monday]", 1)
	snapshot := p.ID(p.Apply(text), "VolumeSnapshot/production-monday")
	text = strings.Replace(text, "snapshots: [monday]", "snapshots: [monday]\n    restoreFrom: monday", 1)
	restored := p.Approve(text)
	assert.Equal(t, []string{"Server/production-db"}, replaced(restored))
	volume := p.ByHand(client.Volume, http.MethodGet, "volumes/"+p.ID(restored, "Volume/production-restored"), nil)["volume"].(attrs)
	assert.Equal(t, snapshot, volume["snapshot_id"])
	assert.Contains(t, fmt.Sprint(volume["attachments"]), p.ID(restored, "Server/production-db"))
	assert.Equal(t, p.ID(result, "Volume/production-data"), p.ID(restored, "Volume/production-data"))
	destroyAll(p)
}

func TestRenamingAShopsStackAsksForRenamedFromOnTheStackAndKeepsThePassword(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := shopExample(p)
	before := p.Apply(text)
	password := func(result *reconcile.Result, stack string) string {
		return regexp.MustCompile(`PASSWORD '(\w{32})'`).FindStringSubmatch(p.UserData(p.ID(result, "Server/"+stack+"-db")))[1]
	}
	first := password(before, "staging")

	text = strings.Replace(text, "Stack.staging.url", "Stack.trial.url", 1)
	const stack = "kind: Stack\nmetadata: {name: %s}\n%sspec:\n  module: shop\n  params:\n"
	old := fmt.Sprintf(stack, "staging", "")
	plan := p.Plan(strings.Replace(text, old, fmt.Sprintf(stack, "trial", ""), 1))
	for _, key := range []string{"Volume/staging-data", "Share/staging-uploads", "Container/staging-backups", "FloatingIP/staging", "DNSZone/staging"} {
		assert.Contains(t, p.StatusOf(plan, key).Message, "Stack/staging seems to be renamed: put policy.renamedFrom: staging on Stack/trial, or revert", key)
	}

	renamed := fmt.Sprintf(stack, "trial", "policy: {renamedFrom: staging}\n") + "    passwordSeed: staging-db\n"
	after := p.Approve(strings.Replace(text, old, renamed, 1))
	assert.Equal(t, first, password(after, "trial"))
	assert.Equal(t, p.ID(before, "Volume/staging-data"), p.ID(after, "Volume/trial-data"))
	assert.Subset(t, replaced(after), []string{"Server/trial-api-0", "Server/trial-db", "Server/trial-web-0"}, "the module's header says so")
}

func TestTheExportOfAShopThatNobodyOwnsOnlyAdopts(t *testing.T) {
	p := anyCloud(t)
	text := strings.Replace(shopExample(p), "snapshots: []", "snapshots: [monday]", 1)
	p.Apply(strings.ReplaceAll(text, "kind: Stack\n", "kind: Stack\npolicy: {onDelete: keep}\n"))
	p.Approve("")

	result, exportedText := adoptsUnchanged(p)
	for _, kind := range []string{"LoadBalancer", "DNSZone", "DNSRecord", "Share", "Container", "ApplicationCredential", "VolumeSnapshot"} {
		assert.Contains(t, exportedText, "kind: "+kind+"\n")
		assert.NotContains(t, result.Notes, kind)
	}
	assert.NotContains(t, result.Notes, "left out")
}
