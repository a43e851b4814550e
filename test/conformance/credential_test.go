package conformance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(func() []row {
	return []row{{
		kind: "ApplicationCredential",
		prepare: func(p *rig.Project) string {
			p.UseSecretKey("a key that only tests use")
			return ""
		},
		spec: fields{"roles": "[Member]", "description": "first", "accessRules": "[{service: object-store, method: put, path: /v1/**}]"},
		check: func(p *rig.Project, id string) {
			made := p.ByHand(client.Identity, http.MethodGet, credentialsPath(p)+"/"+id, nil)["application_credential"].(map[string]any)
			assert.Contains(p.T, fmt.Sprint(made["roles"]), "name:member")
			assert.Contains(p.T, fmt.Sprint(made["access_rules"]), "method:PUT path:/v1/** service:object-store")
		},
		changes: []change{
			{set: fields{"roles": "[reader]", "accessRules": "", "name": "renamed"}, replaces: true},
			{set: fields{"expiresAt": "2099-01-31", "unrestricted": "true"}, replaces: true},
			{set: fields{"seed": "again"}, replaces: true},
		},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Identity, http.MethodDelete, credentialsPath(p)+"/"+id, nil)
		},
		noAdoption: "Keystone cannot take a marker off",
	}}
})

func credentialsPath(p *rig.Project) string {
	return "users/" + p.Session().UserID + "/application_credentials"
}

func credentialIDs(p *rig.Project) (ids []string) {
	for _, entry := range p.ByHand(client.Identity, http.MethodGet, credentialsPath(p), nil)["application_credentials"].([]any) {
		ids = append(ids, entry.(map[string]any)["id"].(string))
	}
	return ids
}

// guestClient logs in as a guest would, with "URL ID SECRET" from its user data.
func guestClient(p *rig.Project, userData string) *client.Client {
	words := strings.Fields(userData)
	require.Len(p.T, words, 3)
	file := filepath.Join(p.T.TempDir(), "clouds.yaml")
	const entry = "clouds: {guest: {auth_type: v3applicationcredential, auth: {auth_url: %q, application_credential_id: %q, application_credential_secret: %q}}}"
	require.NoError(p.T, os.WriteFile(file, fmt.Appendf(nil, entry, words[0], words[1], words[2]), 0o600))
	guest, err := client.New(client.Options{Name: "guest", File: file, Getenv: func(string) string { return "" }})
	require.NoError(p.T, err)
	return guest
}

func guestLogin(p *rig.Project, result *reconcile.Result, server string) error {
	_, err := guestClient(p, p.UserData(p.ID(result, server))).Login(p.T.Context())
	return err
}

const guestLoginData = `userData: "${{ ApplicationCredential.guest.authURL }} ${{ ApplicationCredential.guest.id }} ${{ ApplicationCredential.guest.secret }}"`

func guestCredential(more string, policy ...string) string {
	return rig.Doc2("ApplicationCredential/guest", "roles: [member], "+more, policy...)
}

// guests are a group, which rolls by itself, and a machine, which waits for approval.
func guests(userData string) string {
	return valuesNetwork("10.0.0.0/24") + rig.Doc2("MachineGroup/web", "replicas: 2, template: {"+onNet+", "+userData+"}") +
		rig.Doc2("Machine/db", onNet+", "+userData)
}

func TestAnOldCredentialWorksUntilItsLastMachineIsReplaced(t *testing.T) {
	p := valuesProject(anyCloud(t))
	first := p.Apply(guests(guestLoginData) + guestCredential(""))
	old, oldData := p.ID(first, "ApplicationCredential/guest"), p.UserData(p.ID(first, "Server/db"))
	require.NoError(t, guestLogin(p, first, "Server/db"))
	p.LoseState()
	p.Idle(guests(guestLoginData) + guestCredential(""))

	rotated := guests(guestLoginData) + guestCredential("seed: next")
	result := p.Try(rotated)
	assert.Equal(t, []string{"ApplicationCredential/guest", "Server/web-0", "Server/web-1"}, replaced(result))
	assert.Contains(t, credentialIDs(p), old)
	assert.Contains(t, strings.Join(rig.Troubles(result.Last), "\n"), "it stays until Server/db no longer has it")
	assert.NoError(t, guestLogin(p, result, "Server/db"))
	assert.NoError(t, guestLogin(p, result, "Server/web-0"))

	result = p.Approve(rotated)
	assert.Equal(t, []string{p.ID(result, "ApplicationCredential/guest")}, credentialIDs(p))
	assert.NoError(t, guestLogin(p, result, "Server/db"))
	secret := strings.Fields(p.UserData(p.ID(result, "Server/db")))[2]
	assert.NotContains(t, oldData, secret)
	assert.NotContains(t, report.PlanText(result.First, true)+fmt.Sprint(result.Last.Records), secret)
	destroyAll(p)
}

func TestACredentialThatLeavesGitStaysForTheMachinesThatHaveIt(t *testing.T) {
	p := valuesProject(rig.Simulated(t))
	p.Apply(guests(guestLoginData) + guestCredential(""))

	result := p.Try(guests("userData: none"))
	assert.NoError(t, guestLogin(p, result, "Server/db"))
	p.Approve(guests("userData: none"))
	assert.Empty(t, credentialIDs(p))
}

func TestNoMachineLosesItsCredentialWhenTheStateIsLostInARotation(t *testing.T) {
	p := valuesProject(rig.Simulated(t))
	p.Apply(guests(guestLoginData) + guestCredential(""))
	rotated := guests(guestLoginData) + guestCredential("seed: next")
	p.Try(rotated)

	for _, manifests := range []string{rotated, guests(guestLoginData) + guestCredential("")} {
		p.LoseState()
		result := p.Try(manifests)
		for _, server := range []string{"Server/db", "Server/web-0", "Server/web-1"} {
			assert.NoError(t, guestLogin(p, result, server), server)
		}
	}
	p.Approve(rotated)
	assert.Len(t, credentialIDs(p), 1)
}

func TestARenamedCredentialIsReplacedOnceAndNoMachineLosesItsLogin(t *testing.T) {
	for _, loseState := range []bool{false, true} {
		p := valuesProject(rig.Simulated(t))
		p.Apply(guests(guestLoginData) + guestCredential(""))
		rename := strings.NewReplacer("ApplicationCredential.guest", "ApplicationCredential.other")
		renamed := rename.Replace(guests(guestLoginData)) + rig.Doc2("ApplicationCredential/other", "roles: [member]", "renamedFrom: guest")
		p.Try(renamed)
		if loseState {
			p.LoseState()
		}
		result := p.Try(renamed)
		assert.Len(t, credentialIDs(p), 2)
		for _, server := range []string{"Server/db", "Server/web-0", "Server/web-1"} {
			assert.NoError(t, guestLogin(p, result, server), server)
		}
		result = p.Approve(renamed)
		assert.Equal(t, []string{p.ID(result, "ApplicationCredential/other")}, credentialIDs(p))
		assert.NoError(t, guestLogin(p, result, "Server/db"))
		p.Idle(renamed)
	}
}

func TestARenamedCredentialStaysForAMachineThatStopsReadingItInTheSameCommit(t *testing.T) {
	p := valuesProject(rig.Simulated(t))
	p.Apply(guests(guestLoginData) + guestCredential(""))
	renamed := guests("userData: none") + rig.Doc2("ApplicationCredential/other", "roles: [member]", "renamedFrom: guest")
	assert.NoError(t, guestLogin(p, p.Try(renamed), "Server/db"))
	p.Approve(renamed)
	assert.Len(t, credentialIDs(p), 1)
}

func TestRevertingARenewalGoesBackToTheOldCredential(t *testing.T) {
	for _, loseState := range []bool{false, true} {
		p := valuesProject(rig.Simulated(t))
		original := guests(guestLoginData) + guestCredential("expiresAt: 2098-01-01")
		first := p.Apply(original)
		p.Try(guests(guestLoginData) + guestCredential("expiresAt: 2099-01-01"))
		if loseState {
			p.LoseState()
		}
		result := p.Apply(original)
		assert.Equal(t, []string{p.ID(first, "ApplicationCredential/guest")}, credentialIDs(p))
		assert.Equal(t, p.ID(first, "Server/db"), p.ID(result, "Server/db"))
		assert.NoError(t, guestLogin(p, result, "Server/web-0"))
	}
}

func TestNoMachineGetsTheSecretOfACredentialThatIsNotMadeYet(t *testing.T) {
	for name, credential := range map[string]string{
		"held":    guestCredential("seed: next", "replace: approve"),
		"refused": guestCredential("expiresAt: 2001-01-01"),
		"ignored": guestCredential("seed: next", "ignoreFields: [secret]"),
	} {
		t.Run(name, func(t *testing.T) {
			p := valuesProject(rig.Simulated(t))
			p.Apply(guests(guestLoginData) + guestCredential(""))
			result := p.Try(guests(guestLoginData) + credential)
			assert.Empty(t, replaced(result))
			assert.NotEmpty(t, rig.Troubles(result.Last))
			assert.NoError(t, guestLogin(p, result, "Server/web-0"))
		})
	}
}

func TestAPolicyOfACredentialChangesWithNoWrite(t *testing.T) {
	p := valuesProject(rig.Simulated(t))
	other := rig.Doc2("Network/net", "")
	p.Apply(other + guestCredential(""))

	p.Idle(other + guestCredential("", "protect: true"))
	p.StaysUnwritten(other, "ApplicationCredential/guest", planner.Held, "it is protected")
	p.Idle(other + guestCredential("", "protect: false", "onDelete: keep"))
	p.Idle(other)
	p.Idle(other)
	assert.Len(t, credentialIDs(p), 1)
}

func TestACredentialThatWasMadeByHandIsAdoptedWithoutItsSecret(t *testing.T) {
	p := valuesProject(rig.Simulated(t))
	id := p.Make(client.Identity, credentialsPath(p), "application_credential", map[string]any{"name": "guest"})
	adopted := rig.Doc2("ApplicationCredential/guest", "roles: [member, reader]", "adopt: true")
	assert.Equal(t, []string{"adopt ApplicationCredential/guest"}, rig.Steps(p.Apply(adopted).Done))
	p.Idle(adopted)

	result := p.Try(adopted + guests(guestLoginData))
	assert.Contains(t, p.StatusOf(result.Last, "Server/db").Message, "osgitops did not make the application credential "+id)
	assert.Equal(t, []string{id}, credentialIDs(p))
}

func TestARestrictedLoginIsToldThatItCannotMakeOrDeleteCredentials(t *testing.T) {
	p := valuesProject(anyCloud(t))
	other := rig.Doc2("Network/net", "")
	p.Apply(other + guestCredential(""))
	id := p.Make(client.Identity, credentialsPath(p), "application_credential", map[string]any{"name": "host", "secret": "known"})
	unrestricted := p.Clouds[""]
	p.Clouds[""] = openstack.Connect(guestClient(p, p.Session().AuthURL+" "+id+" known"))

	assert.Empty(t, rig.Troubles(p.Plan(other+guestCredential(""))))
	for _, manifests := range []string{other, other + guestCredential("seed: next")} {
		plan := p.Plan(manifests)
		assert.Empty(t, plan.Steps)
		assert.Contains(t, p.StatusOf(plan, "ApplicationCredential/guest").Message, "logged in with a restricted application credential")
	}
	p.Clouds[""] = unrestricted
}

// The expected secret was worked out from docs/formats.md by a separate program. If it changes, an upgrade replaces machines.
func TestACredentialsSecretIsDerivedAsDocumented(t *testing.T) {
	p := valuesProject(rig.Simulated(t))
	rules := "[{service: image, method: get, path: /**}, {service: compute, method: GET, path: /**}]"
	credential := rig.Doc2("ApplicationCredential/guest", "roles: [reader, member], seed: next, expiresAt: 2099-01-31, accessRules: "+rules)
	result := p.Apply(guests(guestLoginData) + credential)
	assert.Equal(t, "MZKgRcUzuRWKMhcqIYutxv2aDZ4OhGqTNy9D0F6mQjAXDwEo", strings.Fields(p.UserData(p.ID(result, "Server/db")))[2])
}
