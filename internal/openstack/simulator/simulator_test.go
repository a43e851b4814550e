package simulator

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// user works by hand in the project "demo".
type user struct {
	*Cloud
	t *testing.T
}

func start(t *testing.T, options Options) user {
	t.Parallel()
	c := New(options)
	t.Cleanup(c.Close)
	return user{c, t}
}

// want makes a call such as "network POST /ports", and requires its status.
func (u user) want(status int, request string, body any) object {
	u.t.Helper()
	words := strings.Fields(request)
	got, reply := u.Do("demo", words[0], words[1], words[2], body)
	require.Equal(u.t, status, got, "%s: %v", request, reply)
	return reply
}

func (u user) create(service, path string, fields object) string {
	u.t.Helper()
	key := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), "s"), "-", "_")
	status := map[string]int{Network: 201, LoadBalancer: 201, Compute: 202, Volume: 202}[service]
	return attr.Str(attr.Obj(u.want(status, service+" POST "+path, object{key: fields})[key])["id"])
}

func (u user) subnet(block string) (networkID, subnetID string) {
	networkID = u.create(Network, "/networks", object{})
	return networkID, u.create(Network, "/subnets", object{"network_id": networkID, "cidr": block, "ip_version": 4})
}

func (u user) offered(collection string, i int) any { return u.Objects("admin", collection)[i]["id"] }

func (u user) server(name string, nics any) string {
	return u.create(Compute, "/servers", object{"name": name, "flavorRef": u.offered("flavors", 0), "imageRef": u.offered("images", 0), "networks": nics})
}

func (u user) only(collection string) object {
	u.t.Helper()
	all := u.Objects("demo", collection)
	require.Len(u.t, all, 1)
	return all[0]
}

func (u user) client() *gophercloud.ServiceClient {
	file := filepath.Join(u.t.TempDir(), "clouds.yaml")
	require.NoError(u.t, os.WriteFile(file, u.CloudsYAML("demo"), 0o600))
	auth, endpoint, _, err := clouds.Parse(clouds.WithLocations(file), clouds.WithCloudName("openstack"))
	require.NoError(u.t, err)
	provider, err := config.NewProviderClient(u.t.Context(), auth)
	require.NoError(u.t, err)
	for _, connect := range []func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error){
		openstack.NewComputeV2, openstack.NewBlockStorageV3, openstack.NewImageV2, openstack.NewLoadBalancerV2,
	} {
		_, err := connect(provider, endpoint)
		require.NoError(u.t, err)
	}
	client, err := openstack.NewNetworkV2(provider, endpoint)
	require.NoError(u.t, err)
	return client
}

func TestAClientReadsEveryPageUntilItsTokenExpires(t *testing.T) {
	u := start(t, Options{PageSize: 2})
	for range 4 {
		u.create(Network, "/networks", object{})
	}
	u.Do("other", Network, "POST", "/networks", object{"network": object{}})
	client := u.client()
	u.ResetRequests()

	pages, err := networks.List(client, nil).AllPages(t.Context())
	require.NoError(t, err)
	all, err := networks.ExtractNetworks(pages)
	require.NoError(t, err)
	assert.Len(t, all, 5, "its own and the external one")
	assert.Len(t, u.Requests(), 3)

	u.ExpireTokens()
	assert.True(t, gophercloud.ResponseCodeIs(networks.Get(t.Context(), client, all[0].ID).Err, http.StatusUnauthorized))
}

func TestAHookCanLoseTheReplyToAWriteThatHappened(t *testing.T) {
	u := start(t, Options{})
	client := u.client()
	u.SetHook(func(_ *Request, forward func() *Reply) *Reply {
		forward()
		return nil
	})
	require.Error(t, networks.Create(t.Context(), client, networks.CreateOpts{Name: "web"}).Err)
	assert.Equal(t, "web", u.only("networks")["name"])
}

func TestNeutronEnforcesTheOrderOfARoutersParts(t *testing.T) {
	u := start(t, Options{})
	network, subnet := u.subnet("10.0.0.0/24")
	public := u.offered("networks", 0)
	router := "/routers/" + u.create(Network, "/routers", object{"external_gateway_info": object{"network_id": public}})
	port := u.create(Network, "/ports", object{"network_id": network})
	address, routerInterface := object{"floatingip": object{"floating_network_id": public, "port_id": port}}, object{"subnet_id": subnet}

	u.want(404, "network POST /floatingips", address)
	u.want(200, "network PUT "+router+"/add_router_interface", routerInterface)
	u.want(201, "network POST /floatingips", address)
	u.want(409, "network PUT "+router+"/remove_router_interface", routerInterface)
	u.want(409, "network DELETE "+router, nil)
	u.want(409, "network DELETE /networks/"+network, nil)
	u.want(204, "network DELETE /ports/"+port, nil)
	assert.Nil(t, u.only("floatingips")["port_id"])
	u.want(200, "network PUT "+router+"/remove_router_interface", routerInterface)
	u.want(204, "network DELETE /networks/"+network, nil)
	assert.Empty(t, u.Objects("demo", "subnets"))
}

func TestABulkCreateIsAllOrNothing(t *testing.T) {
	u := start(t, Options{})
	network, _ := u.subnet("10.0.0.0/30")
	port := object{"network_id": network}
	u.want(409, "network POST /ports", object{"ports": []any{port, port}})
	assert.Empty(t, u.Objects("demo", "ports"))
	u.want(201, "network POST /ports", object{"ports": []any{port}})
}

func TestAPortGetsAnAutomaticAddressThatItDidNotAskFor(t *testing.T) {
	u := start(t, Options{})
	network, subnet := u.subnet("10.0.0.0/24")
	u.create(Network, "/subnets", object{"network_id": network, "cidr": "2001:db8::/64", "ip_version": 6, "ipv6_address_mode": "slaac"})
	u.create(Network, "/ports", object{"network_id": network, "mac_address": "fa:16:3e:c7:4d:50", "fixed_ips": []any{object{"subnet_id": subnet}}})
	addresses := attr.Each(attr.Objects(u.only("ports")["fixed_ips"]), func(ip object) any { return ip["ip_address"] })
	assert.Equal(t, []any{"10.0.0.2", "2001:db8::f816:3eff:fec7:4d50"}, addresses)
}

func TestARuleIsADuplicateHoweverItIsSpelled(t *testing.T) {
	u := start(t, Options{})
	rule := object{"security_group_id": u.create(Network, "/security-groups", object{"name": "web"}), "direction": "ingress"}
	u.create(Network, "/security-group-rules", attr.Merged(rule, object{"protocol": "TCP", "port_range_min": 1, "port_range_max": 65535}))
	u.want(409, "network POST /security-group-rules", object{"security_group_rule": attr.Merged(rule, object{"protocol": "6", "remote_ip_prefix": "0.0.0.0/0"})})
}

func TestTwentyThousandPortsGetDistinctAddresses(t *testing.T) {
	u := start(t, Options{})
	network, _ := u.subnet("10.0.0.0/16")
	seen := map[any]bool{}
	for range 20 {
		batch := attr.Each(make([]int, 1000), func(int) object { return object{"network_id": network} })
		for _, port := range attr.Objects(u.want(201, "network POST /ports?fields=fixed_ips", object{"ports": batch})["ports"]) {
			seen[attr.Objects(port["fixed_ips"])[0]["ip_address"]] = true
		}
	}
	assert.Len(t, seen, 20_000)
}

func TestEachServiceRefusesOverQuotaInItsOwnWay(t *testing.T) {
	u := start(t, Options{})
	_, subnet := u.subnet("10.0.0.0/24")
	for _, name := range []string{"network", "cores", "gigabytes", "image_count_total", "load_balancer"} {
		u.SetQuota("demo", name, 0)
	}
	server := object{"name": "a", "flavorRef": u.offered("flavors", 0), "imageRef": u.offered("images", 0), "networks": "none"}
	assert.Contains(t, u.want(409, "network POST /networks", object{"network": object{}}), "NeutronError")
	assert.Contains(t, u.want(403, "compute POST /servers", object{"server": server}), "forbidden")
	assert.Contains(t, u.want(413, "volume POST /volumes", object{"volume": object{"size": 1}}), "overLimit")
	assert.Contains(t, u.want(413, "image POST /images", object{}), "title")
	assert.Contains(t, u.want(403, "lb POST /lbaas/loadbalancers", object{"loadbalancer": object{"vip_subnet_id": subnet}}), "faultstring")
}

func TestAServerHoldsItsPortAndVolumeUntilItIsDeleted(t *testing.T) {
	u := start(t, Options{})
	network, _ := u.subnet("10.0.0.0/24")
	id := u.server("db", []any{object{"port": u.create(Network, "/ports", object{"network_id": network})}})
	volume := u.create(Volume, "/volumes", object{"size": 1})
	u.want(200, "compute POST /servers/"+id+"/os-volume_attachments", object{"volumeAttachment": object{"volumeId": volume}})
	assert.Equal(t, id, u.only("ports")["device_id"])
	u.want(400, "volume DELETE /volumes/"+volume, nil)

	u.want(204, "compute DELETE /servers/"+id, nil)
	assert.Empty(t, u.only("ports")["device_id"])
	assert.Equal(t, "available", u.only("volumes")["status"])
	assert.Equal(t, "DELETED", attr.Objects(u.want(200, "compute GET /servers/detail?changes-since=2020-01-01T00:00:00Z", nil)["servers"])[0]["status"])
}

func TestWhatIsStillBeingBuiltTakesNoChanges(t *testing.T) {
	u := start(t, Options{BootTime: time.Hour})
	u.want(409, "compute POST /servers/"+u.server("db", "none")+"/metadata", object{"metadata": object{"a": "b"}})
	_, subnet := u.subnet("10.0.0.0/24")
	lb := u.create(LoadBalancer, "/lbaas/loadbalancers", object{"vip_subnet_id": subnet})
	u.want(409, "lb POST /lbaas/listeners", object{"listener": object{"loadbalancer_id": lb, "protocol": "TCP", "protocol_port": 80}})
	u.want(409, "lb DELETE /lbaas/loadbalancers/"+lb, nil)
}

func TestAResizeWaitsToBeConfirmedOrFallsBack(t *testing.T) {
	u := start(t, Options{})
	action := "compute POST /servers/" + u.server("db", "none") + "/action"
	resize := object{"resize": object{"flavorRef": u.offered("flavors", 1)}}
	state := func() []any { return []any{u.only("servers")["status"], attr.Obj(u.only("servers")["flavor"])["id"]} }

	u.FailResizes("db")
	u.want(202, action, resize)
	assert.Equal(t, []any{"ACTIVE", u.offered("flavors", 0)}, state())
	u.FailResizes()
	u.want(202, action, resize)
	assert.Equal(t, []any{"VERIFY_RESIZE", u.offered("flavors", 1)}, state())
	u.want(204, action, object{"confirmResize": nil})
	assert.Equal(t, []any{"ACTIVE", u.offered("flavors", 1)}, state())
}

func TestAServerCanFailOrBeInACellThatIsDown(t *testing.T) {
	u := start(t, Options{})
	u.FailServer("db", "no room")
	u.server("db", "none")
	listed := attr.Objects(u.want(200, "compute GET /servers/detail", nil)["servers"])[0]
	assert.NotContains(t, listed, "fault")
	read := attr.Obj(u.want(200, "compute GET /servers/"+attr.Str(listed["id"]), nil)["server"])
	assert.Equal(t, "no room", attr.Obj(read["fault"])["message"])

	u.SetCellDown("db")
	assert.Equal(t, "UNKNOWN", attr.Objects(u.want(200, "compute GET /servers/detail", nil)["servers"])[0]["status"])
	assert.Empty(t, u.want(200, "compute GET /servers/detail?limit=10", nil)["servers"])
}

func TestABalancerThatItsProviderRefusesLeavesItsPortBehind(t *testing.T) {
	u := start(t, Options{})
	_, subnet := u.subnet("10.0.0.0/24")
	listener := object{"protocol": "HTTP", "protocol_port": 80, "default_pool": object{"protocol": "HTTP", "lb_algorithm": "SOURCE_IP_PORT"}}
	u.want(501, "lb POST /lbaas/loadbalancers", object{"loadbalancer": object{"vip_subnet_id": subnet, "provider": "ovn", "listeners": []any{listener}}})
	assert.Empty(t, u.Objects("demo", "loadbalancers"))
	assert.Empty(t, u.Objects("demo", "pools"))
	assert.Equal(t, "Octavia", u.only("ports")["device_owner"])
}

func TestABatchReplacesMembersAndACascadeLeavesNothing(t *testing.T) {
	u := start(t, Options{})
	_, subnet := u.subnet("10.0.0.0/24")
	lb := u.create(LoadBalancer, "/lbaas/loadbalancers", object{"vip_subnet_id": subnet})
	pool := u.create(LoadBalancer, "/lbaas/pools", object{"loadbalancer_id": lb, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"})
	for i, step := range []struct {
		query   string
		members int
	}{{"", 1}, {"?additive_only=true", 2}, {"", 1}} {
		member := object{"address": fmt.Sprint("10.0.0.", 10+i), "protocol_port": 80}
		u.want(202, "lb PUT /lbaas/pools/"+pool+"/members"+step.query, object{"members": []any{member}})
		assert.Len(t, u.Objects("demo", "members"), step.members)
	}
	u.want(400, "lb DELETE /lbaas/loadbalancers/"+lb, nil)
	u.want(204, "lb DELETE /lbaas/loadbalancers/"+lb+"?cascade=true", nil)
	for _, collection := range []string{"loadbalancers", "pools", "members", "ports"} {
		assert.Empty(t, u.Objects("demo", collection), collection)
	}
}

func TestAnImageTakesItsDataOnceAndCanBeProtected(t *testing.T) {
	u := start(t, Options{})
	image := "/images/" + attr.Str(u.want(201, "image POST /images", object{"disk_format": "raw", "container_format": "bare", "protected": true})["id"])
	u.want(204, "image PUT "+image+"/file", []byte("abc"))
	u.want(409, "image PUT "+image+"/file", []byte("abc"))
	assert.Equal(t, "900150983cd24fb0d6963f7d28e17f72", u.only("images")["checksum"])
	u.want(403, "image DELETE "+image, nil)
	u.want(200, "image PATCH "+image, []any{object{"op": "replace", "path": "/protected", "value": false}})
	u.want(204, "image DELETE "+image, nil)
}

func TestACloudCanLackServicesExtensionsAndMicroversions(t *testing.T) {
	u := start(t, Options{Without: []string{"load-balancer", "trunk", "dns-integration"}, NovaMicroversion: "2.50"})
	u.want(404, "lb GET /v2/lbaas/loadbalancers", nil)
	u.want(404, "network GET /trunks", nil)
	u.want(400, "network POST /networks", object{"network": object{"dns_domain": "a.test."}})
	reply := u.want(400, "compute POST /servers", object{"server": object{"tags": []any{"a"}}})
	assert.Contains(t, attr.Obj(reply["badRequest"])["message"], "'tags' was unexpected")
}
