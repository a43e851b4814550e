package clouds

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

const (
	passedThrough = "{port: 443, protocol: TCP, members: [{address: 10.0.0.9}]}"
	terminated    = "{port: 443, protocol: TERMINATED_HTTPS, certificate: {secret: tls}, members: [{address: 10.0.0.9}]}"
	tlsListener   = "BalancerListener/shop:terminated_https-443"
)

// tlsSite has a balancer with some listeners and further fields, and an edition of the Secret tls.
func tlsSite(t *testing.T, edition int, listeners string, fields ...string) string {
	return rig.Doc("Network/net", "") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24") +
		rig.NewCertificate(t, "shop.example.org", edition).Secret("tls") +
		rig.Doc("LoadBalancer/shop", strings.Join(append(fields, "subnet: net, listeners: ["+listeners+"]"), ", "))
}

// presented returns the ID of the only listener's certificate, which Barbican must have.
func presented(p *rig.Project) string {
	p.T.Helper()
	listeners := p.Sim.Objects(p.Name, "listeners")
	if !assert.Len(p.T, listeners, 1) {
		return ""
	}
	id := path.Base(fmt.Sprint(listeners[0]["default_tls_container_ref"]))
	status, _ := p.Sim.Do(p.Name, simulator.KeyManager, http.MethodGet, "/secrets/"+id, nil)
	assert.Equal(p.T, http.StatusOK, status, "the listener's certificate %s", id)
	return id
}

func deletesSent(p *rig.Project) (deletes []string) {
	for _, r := range p.Sim.Requests() {
		if r.Method == http.MethodDelete {
			deletes = append(deletes, r.String())
		}
	}
	return deletes
}

func TestAListenerHasACertificateAtEveryMomentOfARenewalThatIsKilledAnywhere(t *testing.T) {
	t.Parallel()
	for write := 1; write <= 3; write++ {
		for _, how := range []string{"before", "after", "after, with the state lost"} {
			t.Run(fmt.Sprint(how, " ", write), func(t *testing.T) {
				t.Parallel()
				p := rig.Simulated(t)
				first := p.Apply(tlsSite(t, 1, terminated))
				p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
					reply := forward()
					if r.Writes() {
						presented(p)
					}
					return reply
				})
				renewed := tlsSite(t, 2, terminated)
				require.True(t, p.Kill(renewed, "", write, how != "before"))
				if strings.HasSuffix(how, "lost") {
					p.LoseState()
				}
				last := p.Apply(renewed)
				assert.Equal(t, p.ID(first, tlsListener), p.ID(last, tlsListener))
				assert.Equal(t, p.ID(last, "Certificate/shop:tls"), presented(p))
				assert.NotEqual(t, p.ID(first, "Certificate/shop:tls"), presented(p))
				assert.Len(t, p.Sim.Objects(p.Name, "secrets"), 1)
			})
		}
	}
}

func TestTheOldCertificateStaysWhileTheCloudRefusesTheNewOne(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(*rig.Project){
		"Quota reached": func(p *rig.Project) { p.Sim.SetQuota(p.Name, "secrets", 1) },
		"Could not retrieve certificate": func(p *rig.Project) {
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if r.Service == simulator.LoadBalancer && r.Method == http.MethodPut {
					return &simulator.Reply{Status: http.StatusBadRequest, Body: []byte(`{"faultstring": "Could not retrieve certificate"}`)}
				}
				return forward()
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(tlsSite(t, 1, terminated))
			old := presented(p)
			refuse(p)
			for range 2 {
				assert.Contains(t, strings.Join(rig.Troubles(p.Try(tlsSite(t, 2, terminated)).Last), "\n"), name)
				assert.Equal(t, old, presented(p))
			}
			p.Sim.SetHook(nil)
			p.Apply(tlsSite(t, 1, terminated))
			assert.Equal(t, old, presented(p))
			assert.Len(t, p.Sim.Objects(p.Name, "secrets"), 1)
		})
	}
}

func TestACertificateThatSomeoneElsesListenerUsesIsNotDeleted(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	first := p.Apply(tlsSite(t, 1, terminated))
	url := p.Sim.Objects(p.Name, "listeners")[0]["default_tls_container_ref"]
	other := p.Make(client.LoadBalancer, "lbaas/loadbalancers", "loadbalancer", map[string]any{"vip_subnet_id": p.ID(first, "Subnet/net")})
	theirs := p.Make(client.LoadBalancer, "lbaas/listeners", "listener", map[string]any{
		"loadbalancer_id": other, "protocol": "TERMINATED_HTTPS", "protocol_port": 443, "sni_container_refs": []any{url},
	})

	renewed := tlsSite(t, 2, terminated)
	assert.Contains(t, strings.Join(rig.Troubles(p.Try(renewed).Last), "\n"), "in use by")
	assert.Empty(t, deletesSent(p))
	ours := p.ByHand(client.LoadBalancer, http.MethodGet, "lbaas/listeners/"+p.ID(first, tlsListener), nil)["listener"].(map[string]any)
	assert.NotEqual(t, url, ours["default_tls_container_ref"], "our own listener is renewed all the same")

	p.ByHand(client.LoadBalancer, http.MethodDelete, "lbaas/listeners/"+theirs, nil)
	p.Apply(renewed)
	assert.Len(t, p.Sim.Objects(p.Name, "secrets"), 1)
}

func TestNothingIsDeletedForAListenerThatCannotHaveItsCertificate(t *testing.T) {
	t.Parallel()
	noBarbican := []string{simulator.KeyManager}
	for name, c := range map[string]struct {
		without           []string
		provider          string
		listeners, change string
		message           string
	}{
		"no Barbican":                {without: noBarbican, listeners: terminated, message: "Barbican is needed"},
		"no Barbican, another port":  {without: noBarbican, listeners: strings.Replace(terminated, "443", "8443", 1), message: "Barbican is needed"},
		"no Barbican, a lookup":      {without: noBarbican, listeners: strings.Replace(terminated, "secret:", "existing:", 1), message: "Barbican is needed"},
		"no Barbican, a replacement": {without: noBarbican, listeners: terminated, change: "vipAddress: 10.0.0.77", message: "Barbican is needed"},
		"no such Secret":             {listeners: strings.Replace(terminated, "secret: tls", "secret: elsewhere", 1), message: `secret "elsewhere" is not defined`},
		"no such certificate":        {listeners: strings.Replace(terminated, "secret:", "existing:", 1), message: `the cloud has no certificate "tls"`},
		"OVN":                        {provider: "ovn", listeners: terminated, message: "provider ovn cannot terminate TLS"},
		"OVN, to members":            {provider: "ovn", listeners: strings.Replace(passedThrough, "TCP", "TCP, memberTLS: true", 1), message: "ovn cannot encrypt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: c.without}})
			var fields []string
			if c.provider != "" {
				fields = append(fields, "provider: "+c.provider)
			}
			noMonitor := strings.NewReplacer("members:", "monitor: none, members:")
			p.Apply(tlsSite(t, 1, noMonitor.Replace(passedThrough), fields...))
			if c.change != "" {
				fields = append(fields, c.change)
			}
			changed := tlsSite(t, 1, noMonitor.Replace(c.listeners), fields...)
			plan := p.Plan(changed)
			assert.Contains(t, strings.Join(rig.Troubles(plan), "\n"), c.message)
			p.Try(changed, plan.Approval)
			assert.Empty(t, deletesSent(p))
		})
	}
}

func TestAListenerIsKeptIfBarbicanRefusesTheCertificateOfItsSuccessor(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(tlsSite(t, 1, passedThrough))
	p.Sim.SetQuota(p.Name, "secrets", 0)
	for range 2 {
		assert.Contains(t, strings.Join(rig.Troubles(p.Try(tlsSite(t, 1, terminated)).Last), "\n"), "Quota reached")
		assert.Empty(t, deletesSent(p))
	}
	p.Sim.SetQuota(p.Name, "secrets", 1)
	p.Apply(tlsSite(t, 1, terminated))
	presented(p)
}

func TestAnIdlePassReadsNoPayloadAndSeesEveryPageOfSecrets(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	asked := func(manifests string) (paths []string) {
		p.Sim.ResetRequests()
		p.Idle(manifests)
		for _, r := range p.Sim.Requests() {
			if r.Service == simulator.KeyManager {
				paths = append(paths, r.Path)
			}
		}
		return paths
	}
	p.Apply(tlsSite(t, 1, passedThrough))
	assert.Empty(t, asked(tlsSite(t, 1, passedThrough)))

	for range 100 {
		p.ByHand(client.KeyManager, http.MethodPost, "secrets", map[string]any{"payload": "another's", "payload_content_type": "text/plain"})
	}
	p.Apply(tlsSite(t, 1, terminated))
	p.LoseState()
	p.Idle(tlsSite(t, 1, terminated))
	assert.Equal(t, []string{"/v1/secrets", "/v1/secrets", "/v1/secrets/" + presented(p) + "/metadata"}, asked(tlsSite(t, 1, terminated)))
}

func TestARefusalThatQuotesThePayloadDoesNotShowIt(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		var secret struct{ Payload string }
		if json.Unmarshal(r.Body, &secret) != nil || secret.Payload == "" {
			return forward()
		}
		return &simulator.Reply{Status: http.StatusBadRequest, Body: fmt.Appendf(nil, `{"title": "Bad Request", "description": "'%s' is invalid"}`, secret.Payload)}
	})
	status := p.StatusOf(p.Try(tlsSite(t, 1, terminated)).Last, "Certificate/shop:tls")
	assert.Equal(t, planner.Failed, status.State)
	assert.Contains(t, status.Message, "'[hidden]' is invalid")
}

func TestARenewalShowsOnlyTheCertificateAsChanged(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(tlsSite(t, 1, terminated))
	changed := map[resource.Key][]string{}
	for _, step := range p.Plan(tlsSite(t, 2, terminated)).Steps {
		for _, change := range step.Changes {
			changed[step.Key] = append(changed[step.Key], change.Field)
		}
	}
	assert.Equal(t, map[resource.Key][]string{
		{Kind: "Certificate", Name: "shop:tls"}:                       {"chain", "privateKey"},
		{Kind: "BalancerListener", Name: "shop:terminated_https-443"}: {"certificate"},
	}, changed)
}

func TestACertificateIsLeftAloneAlongWithIgnoredListeners(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	ignoring := func(edition int) string {
		return strings.Replace(tlsSite(t, edition, terminated), "policy: {}\nspec: {subnet: net", "policy: {ignoreFields: [listeners]}\nspec: {subnet: net", 1)
	}
	p.Apply(ignoring(1))
	old := presented(p)
	p.Idle(ignoring(2))
	p.Apply(tlsSite(t, 2, terminated))
	assert.NotEqual(t, old, presented(p))
}
