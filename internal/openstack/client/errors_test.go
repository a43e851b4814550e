package client

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestEachServicesRefusalsGetTheirClass(t *testing.T) {
	neutron := func(kind string) string { return fmt.Sprintf(`{"NeutronError":{"type":%q,"message":"no"}}`, kind) }
	named := func(name, message string) string { return fmt.Sprintf(`{%q:{"code":1,"message":%q}}`, name, message) }
	for _, tc := range []struct {
		service Service
		status  int
		body    string
		class   resource.Class
	}{
		{Compute, 403, named("forbidden", "Quota exceeded for cores: Requested 8"), resource.Waiting},
		{Compute, 403, named("forbidden", "Policy doesn't allow it"), resource.Terminal},
		{Compute, 409, named("conflictingRequest", "Cannot 'stop' instance x while it is in task_state powering-on"), resource.Transient},
		{Compute, 409, named("conflictingRequest", "Cannot 'resize' instance x while it is in vm_state error"), resource.Terminal},
		{Compute, 409, named("conflictingRequest", "Port x is still in use."), resource.Waiting},
		{Compute, 409, named("conflictingRequest", "Key pair 'k' already exists."), resource.Terminal},
		{Network, 409, neutron("OverQuota"), resource.Waiting},
		{Network, 409, neutron("RouterInterfaceInUseByFloatingIP"), resource.Waiting},
		{Network, 409, neutron("IpAddressAlreadyAllocated"), resource.Waiting},
		{Network, 409, neutron("SecurityGroupDefaultAlreadyExists"), resource.Transient},
		{Network, 409, neutron("SecurityGroupRuleExists"), resource.Terminal},
		{Volume, 413, named("overLimit", "VolumeLimitExceeded"), resource.Waiting},
		{Volume, 400, named("badRequest", "Invalid volume: Volume status must be available or error"), resource.Waiting},
		{Volume, 400, named("badRequest", "Invalid input for field size"), resource.Terminal},
		{Image, 413, `{"message":"Over the limit<br /><br />","code":"413","title":"Request Entity Too Large"}`, resource.Waiting},
		{Image, 413, `<html>413 from the proxy</html>`, resource.Terminal},
		{LoadBalancer, 403, `{"faultstring":"Quota has been met for resources: Load Balancer"}`, resource.Waiting},
		{LoadBalancer, 409, `{"faultstring":"Load Balancer x is immutable and cannot be updated."}`, resource.Transient},
		{LoadBalancer, 409, `{"faultstring":"Invalid state PENDING_UPDATE of loadbalancer resource x"}`, resource.Transient},
		{LoadBalancer, 409, `{"faultstring":"Another Listener is already using protocol_port 80"}`, resource.Terminal},
	} {
		err := newError(tc.service, "POST", "x", reply{status: tc.status, body: []byte(tc.body)}, nil)
		assert.Equal(t, tc.class, resource.ClassOf(err), tc.body)
	}
}

func TestOnlyTheServicesOwn404IsNotFound(t *testing.T) {
	for _, tc := range []struct {
		service         Service
		body, requestID string
		own             bool
	}{
		{Network, `{"NeutronError":{"type":"PortNotFound","message":"no"}}`, "", true},
		{Compute, `{"itemNotFound":{"code":404,"message":"no"}}`, "", true},
		{LoadBalancer, `{"faultcode":"Client","faultstring":"no"}`, "", true},
		{Image, `<html>No image found</html>`, "req-1", true},
		{Image, `<html>nginx</html>`, "", false},
		{Network, `{}`, "", false},
		{Network, ``, "", false},
		{Image, `{"message":"no Route matched with those values"}`, "", false},
		{Compute, `{"error":{"code":404,"message":"no backend"}}`, "", false},
	} {
		r := reply{status: 404, body: []byte(tc.body), header: http.Header{"X-Openstack-Request-Id": {tc.requestID}}}
		err := fmt.Errorf("wrapped: %w", newError(tc.service, "GET", "x", r, nil))
		assert.Equal(t, tc.own, IsNotFound(err), tc.body)
		assert.Equal(t, 404, Status(err))
	}
}

func TestAnErrorIsOneLineWithTheServicesWordsAndRequestID(t *testing.T) {
	f := newFake(t, answer(403, `{"forbidden":{"message":"Quota exceeded\n\u001bfor cores"}}`, "X-Compute-Request-Id", "req-1c0e"))
	require.EqualError(t, f.client().Do(t.Context(), Request{Service: Compute, Method: "POST", Path: "servers"}, nil),
		"Nova refused it (403, req-1c0e): Quota exceeded for cores")
}

func TestAnEchoOfTheTokenOrTheUserDataIsHidden(t *testing.T) {
	f := newFake(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer(400, "bad "+r.Header.Get("X-Auth-Token")+" "+string(body))(w, r)
	})
	err := f.client().Do(t.Context(), Request{Service: Compute, Method: "POST", Path: "servers", Body: map[string]string{"user_data": "c2VjcmV0"}}, nil)
	require.EqualError(t, err, `Nova refused it (400): bad [hidden] {"user_data":"[hidden]"}`)
}
