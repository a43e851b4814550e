package program

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func shopWith(listeners string) string {
	return rig.Doc2("LoadBalancer/shop", "subnet: net, listeners: [{port: 443, protocol: TERMINATED_HTTPS, certificate: {secret: tls}}, "+listeners+"]")
}

// newTLSSite has a balancer whose certificate is encrypted. The host is not told of the age key, whose file is returned.
func newTLSSite(t *testing.T) (s secretive, recipient age.Recipient) {
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	s = secretive{site: simulated(t)}
	s.ageFile = gittest.Write(t, filepath.Join(s.home, "age.key"), identity.String())
	s.repo.Commit("Add", "ground.yaml", ground(), "shop.yaml", shopWith("{port: 80}"),
		"tls.yaml", rig.NewCertificate(t, "shop.example.org", 1).EncryptedSecret(t, "tls", identity.Recipient()))
	return s, identity.Recipient()
}

func TestAPrivateKeyReachesNothingButBarbican(t *testing.T) {
	s, recipient := newTLSSite(t)
	s.env = append(s.env, "OSGITOPS_AGE_KEY_FILE="+s.ageFile)
	d := s.daemon("--log-level", "debug")
	s.run(0, "sync")
	assert.Contains(t, d.metrics(), `osgitops_expiry_timestamp_seconds{kind="Certificate",name="shop:tls"} 4.0709088e+09`)

	first, second := rig.NewCertificate(t, "shop.example.org", 1), rig.NewCertificate(t, "renewed.example.org", 2)
	assert.NotContains(t, s.preview("other", "shop.yaml", shopWith("{port: 81}")), "Certificate")
	preview := s.preview("renew", "tls.yaml", second.EncryptedSecret(t, "tls", recipient))
	assert.Contains(t, preview, "Certificate/shop:tls")
	assert.NotContains(t, preview, "renewed.example.org", "a preview decrypts nothing")

	s.Sim.ResetRequests()
	s.repo.Commit("Mix up", "tls.yaml", rig.Certificate{Chain: second.Chain, Key: first.Key}.EncryptedSecret(t, "tls", recipient))
	s.run(0, "validate", s.repo.Work)
	s.run(1, "sync")
	assert.Contains(t, s.published("status.json"), "tls.key is not the private key of the first certificate in tls.crt")
	assert.Zero(t, s.writes())

	s.repo.Commit("Renew", "tls.yaml", second.EncryptedSecret(t, "tls", recipient))
	exported := t.TempDir()
	for _, args := range [][]string{{"plan"}, {"plan", "--output", "json"}, {"plan", "--output", "markdown"}, {"render"}, {"graph"}} {
		_ = s.start(append(args, s.repo.Work)...).Wait()
	}
	s.run(0, "sync")
	s.run(0, "status", "--output", "json")
	s.run(0, "export", exported)
	_, page := d.get("/")
	d.stop()

	all := page + s.repo.Remote("log", "-p", statusBranch) + read(t, s.stateFile()) + s.said.String()
	files, err := filepath.Glob(filepath.Join(exported, "*"))
	require.NoError(t, err)
	for _, file := range files {
		all += read(t, file)
	}
	require.Contains(t, all, "existing: 'shop:tls until")
	secrets := []string{strings.Split(first.Key, "\n")[2], strings.Split(second.Key, "\n")[2]}
	for _, r := range s.Sim.Requests() {
		var body struct{ Payload string }
		if r.Service == simulator.KeyManager && r.Method == http.MethodPost && json.Unmarshal(r.Body, &body) == nil {
			secrets = append(secrets, body.Payload[:40], body.Payload[len(body.Payload)-120:][:40])
		}
	}
	require.Len(t, secrets, 4, "the renewal stored one secret")
	for _, secret := range secrets {
		requireAbsent(t, all, secret)
	}
}

func TestWithoutTheAgeKeyOnlyTheCertificateAndItsNewListenerWait(t *testing.T) {
	s, _ := newTLSSite(t)
	ports := func() (ports []string) {
		for _, listener := range s.Sim.Objects(s.Name, "listeners") {
			ports = append(ports, fmt.Sprint(listener["protocol_port"]))
		}
		return ports
	}
	keyless := func() string {
		apply := s.start("apply", "--yes", s.repo.Work)
		require.Error(t, apply.Wait())
		return apply.out.String()
	}
	assert.Contains(t, keyless(), `secret "tls" cannot be read: no age key was given`)
	assert.Equal(t, []string{"80"}, ports())

	s.run(0, "apply", "--yes", "--age-key-file", s.ageFile, s.repo.Work)
	stored := s.Sim.Objects(s.Name, "secrets")
	require.Len(t, stored, 1)

	s.repo.Commit("Change", "shop.yaml", strings.Replace(shopWith("{port: 81}"), "port: 443,", "port: 443, connectionLimit: 7,", 1))
	keyless()
	assert.Equal(t, []string{"443", "81"}, ports())
	assert.EqualValues(t, 7, s.Sim.Objects(s.Name, "listeners")[0]["connection_limit"])
	assert.Equal(t, stored, s.Sim.Objects(s.Name, "secrets"))
}
