package octavia

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Member is an entry of the members of a listener or a route.
type Member struct {
	Server         *resource.Ref `json:"server" ref:"Server" doc:"A server. The member is its address on the load balancer's network, and follows it."`
	Machine        *resource.Ref `json:"machine" ref:"Machine" doc:"A machine, in the same way."`
	MachineGroup   *resource.Ref `json:"machineGroup" ref:"MachineGroup" doc:"Every machine of a group."`
	Address        string        `json:"address" format:"ip" doc:"An address that the load balancer can reach."`
	Port           int           `json:"port" min:"1" max:"65535" doc:"The port to connect to. Default: the listener's."`
	Weight         *int          `json:"weight" min:"0" max:"256" default:"1" doc:"Its share of connections. With 0 it gets no new ones."`
	AdminStateUp   *bool         `json:"adminStateUp" doc:"Whether it is switched on. Left out, one that someone switched off stays so, and is reported as drift."`
	Backup         *bool         `json:"backup" doc:"Whether it gets connections only while all other members are down. Left out, it is treated like adminStateUp."`
	MonitorPort    *int          `json:"monitorPort" min:"1" max:"65535" doc:"The port that the monitor checks. Default: the member's."`
	MonitorAddress string        `json:"monitorAddress" format:"ip" doc:"The address that the monitor checks. Default: the member's."`
}

var _ resource.Validator = (*Member)(nil)

// Validate implements resource.Validator.
func (m *Member) Validate(errs *resource.FieldErrors) {
	given := []bool{m.Server != nil, m.Machine != nil, m.MachineGroup != nil, m.Address != ""}
	if len(slices.DeleteFunc(given, func(set bool) bool { return !set })) != 1 {
		errs.Add("", "a member needs exactly one of server, machine, machineGroup and address")
	}
	if m.MachineGroup != nil && m.MonitorAddress != "" {
		errs.Add("monitorAddress", "one monitorAddress cannot tell how each machine of a group is; use monitorPort, or list the machines")
	}
}

// BalancerMember is the spec of one member of a pool. Its ID is "pool/member".
type BalancerMember struct {
	Pool     resource.Ref `json:"pool" ref:"BalancerPool,parent,dies" spec:"required,immutable" doc:"The pool."`
	Balancer resource.Ref `json:"balancer" ref:"LoadBalancer,dies" spec:"required,immutable" doc:"The load balancer."`
	PartMeta
	Address        string `json:"address" api:"address" format:"ip" spec:"immutable,derived" doc:"The address to connect to."`
	Port           int    `json:"port" api:"protocol_port" spec:"immutable" doc:"The port to connect to."`
	Weight         *int   `json:"weight" api:"weight" doc:"Its share of connections."`
	AdminStateUp   *bool  `json:"adminStateUp" api:"admin_state_up" doc:"Whether it is switched on."`
	Backup         *bool  `json:"backup" api:"backup" doc:"Whether it gets connections only while all other members are down."`
	MonitorPort    *int   `json:"monitorPort" api:"monitor_port" spec:"revocable" doc:"The port that the monitor checks."`
	MonitorAddress string `json:"monitorAddress" api:"monitor_address" format:"ip" spec:"revocable" doc:"The address that the monitor checks."`
	SubnetID       string `json:"subnetID" api:"subnet_id" spec:"local" doc:"The subnet that the address is on."`

	Server      *resource.Ref  `json:"server" ref:"Server,drains" spec:"local" doc:"The server whose address it is."`
	ServerPorts []resource.Ref `json:"serverPorts" ref:"Port" spec:"local" doc:"That server's ports, where a manifest lists them."`

	// unprovenUntil is when the monitor of an observed member could first have failed it, if it was called ONLINE unchecked.
	unprovenUntil time.Time
}

// BalancerMemberKind defines BalancerMember.
func BalancerMemberKind() rest.Kind {
	return members("").define(resource.Def[*BalancerMember]{
		Doc: "An address that a load balancer sends connections to.",
		Links: func(m *BalancerMember, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Follows("address", resource.Literal(m.Address))}
		},
		Derive:    (*BalancerMember).derive,
		Preflight: (*BalancerMember).preflight,
		Warning:   (*BalancerMember).warning,
		Health:    (*BalancerMember).health,
		Leaves:    (*BalancerMember).belongsToOthers,
		Additions: (*BalancerMember).additions,
		Batch:     func(m *BalancerMember) string { return m.Pool.ID },
		Summary:   (*BalancerMember).summary,
		Export:    (*BalancerMember).export,
	}, rest.Driver{
		List: listMembers, Get: getMember, Poll: pollMembers, Create: createMember, CreateAll: createMembers, Update: updateMember, Delete: deleteMember,
	})
}

// It prefers the VIP's subnet, then its IP version.
func (m *BalancerMember) derive() error {
	if m.Server == nil {
		return nil
	}
	vip, err := balancerVIP(m.Balancer)
	if err != nil {
		return err
	}
	var addresses []resource.Address
	for _, holder := range append(slices.Clone(m.ServerPorts), *m.Server) {
		if holder.Object != nil {
			addresses = append(addresses, holder.Object.Addresses...)
		}
	}
	for _, fits := range []func(resource.Address) bool{
		func(a resource.Address) bool { return a.Subnet == vip.Subnet },
		func(a resource.Address) bool {
			return a.Network == vip.Network && rest.IsIPv6(a.IP) == rest.IsIPv6(vip.IP)
		},
		func(a resource.Address) bool { return a.Network == vip.Network },
	} {
		if i := slices.IndexFunc(addresses, func(a resource.Address) bool { return !a.Floating && fits(a) }); i >= 0 {
			m.Address, m.SubnetID = addresses[i].IP, addresses[i].Subnet
			return nil
		}
	}
	return fmt.Errorf("server %s has no address on the network of load balancer %s; give it a port there, or name the member by address", m.Server, m.Balancer)
}

func (m *BalancerMember) preflight(change resource.Change[*BalancerMember], view resource.View) error {
	pool := resource.SpecOf[BalancerPool](&m.Pool)
	balancer := &m.Balancer
	if !change.New {
		balancer = &change.Have.Balancer // the spec of an update has only its ID
	}
	if err := providerOf(balancer).checkMonitorTarget(m.MonitorAddress, m.MonitorPort); err != nil || !change.New || pool == nil {
		return err
	}
	return providerOf(&m.Balancer).checkMember(m.Address, m.Server != nil, pool.Protocol, placeOf(&m.Balancer, view))
}

// ownMemberName matches the names that package compose gives, such as "web:tcp-80:web-0:8080".
var ownMemberName = regexp.MustCompile(`^[\w.-]+:(tcp|udp|sctp|https?|terminated_https)-\d+:.+:\d+$`)

// belongsToOthers goes by the name, which tells a member of ours also when the state is lost.
func (m *BalancerMember) belongsToOthers(parent any) bool {
	pool, _ := parent.(*BalancerPool)
	return pool != nil && pool.ExternalMembers && !m.hasOwnName()
}

func (m *BalancerMember) hasOwnName() bool {
	return m.Name != nil && ownMemberName.MatchString(*m.Name)
}

func (m *BalancerMember) additions(known bool, _ resource.View) []string {
	if known || m.hasOwnName() {
		return nil
	}
	name := "member " + net.JoinHostPort(m.Address, strconv.Itoa(m.Port))
	if m.Name != nil && *m.Name != "" {
		name += " (" + *m.Name + ")"
	}
	return []string{name}
}

// warning does not name the member, so that a whole group of them gives one line.
func (m *BalancerMember) warning() string {
	if providerOf(&m.Balancer) != ovn || rest.IsOff(m.AdminStateUp) {
		return ""
	}
	const remedy = "to take them out, remove them from members"
	switch {
	case m.Weight != nil && *m.Weight == 0:
		return fmt.Sprintf("provider ovn ignores weights, so the members of %s with weight 0 still get new connections; %s", m.Pool, remedy)
	case m.Backup != nil && *m.Backup:
		return fmt.Sprintf("provider ovn ignores backup, so the backup members of %s get connections all the time; %s", m.Pool, remedy)
	case m.Weight != nil && *m.Weight != 1:
		return fmt.Sprintf("provider ovn ignores weights, so the members of %s get equal shares; leave weight out, or use another provider", m.Pool)
	}
	return ""
}

// health passes a member that gets no traffic because its manifest says so. Amphora shows one with weight 0 as DRAINING
// while its checks pass, and nobody checks one that is switched off.
func (m *BalancerMember) health(have *resource.Object) resource.Health {
	observed, status := have.Spec.(*BalancerMember), have.Outputs["operatingStatus"]
	health := resource.Health{Unhealthy: status == "ERROR", Withdrawn: cmp.Or(m.withdrawn(), observed.withdrawn())}
	switch status {
	case "ONLINE":
		health.UnprovenUntil = observed.unprovenUntil
	case "NO_MONITOR":
	case "DRAINING":
		health.Withdrawn = cmp.Or(health.Withdrawn, "draining")
	default:
		health.Failing = !rest.IsOff(m.AdminStateUp)
	}
	return health
}

// withdrawn says how the member is kept from new connections, if it is.
func (m *BalancerMember) withdrawn() string {
	switch {
	case rest.IsOff(m.AdminStateUp):
		return "switched off"
	case m.Weight != nil && *m.Weight == 0:
		return "draining"
	}
	return ""
}

// It names the server, if a member that did would get this very address.
func (m *BalancerMember) export(d resource.Drafts, _ *resource.Object) error {
	entry, backend := resource.ObservedOf[BalancerPool](d, &m.Pool).backend(d)
	if backend == nil {
		return nil
	}
	member := Member{
		Address: m.Address, Port: m.Port, Weight: m.Weight, AdminStateUp: m.AdminStateUp, Backup: m.Backup,
		MonitorPort: m.MonitorPort, MonitorAddress: m.MonitorAddress,
	}
	resource.OmitOptional(&member.AdminStateUp, true)
	resource.OmitOptional(&member.Backup, false)
	resource.Omit(&member.Port, entry.Port)
	for _, server := range d.Providers(resource.Offers("address", resource.Literal(m.Address)).Subject()) {
		trial := BalancerMember{Balancer: resource.Ref{Object: d.Object("LoadBalancer", m.Balancer.ID)}, Server: &resource.Ref{Object: server}}
		if d.Draft(server) != nil && trial.derive() == nil && trial.Address == m.Address {
			member.Address, member.Server = "", resource.ByID(server.ID)
		}
	}
	backend.Members = append(backend.Members, member)
	return nil
}

func (m *BalancerMember) summary() string {
	host := m.Address
	if m.Server != nil {
		host = m.Server.String()
	} else if m.hasOwnName() {
		// An observed member has only an address. Its name ends with what Git called it, and with its port.
		words := strings.Split(*m.Name, ":")
		if !strings.HasSuffix(*m.Name, ":"+m.Address+":"+strconv.Itoa(m.Port)) {
			host = strings.TrimPrefix(words[len(words)-2], "existing ")
		}
	}
	return "member " + net.JoinHostPort(host, strconv.Itoa(m.Port)) + " of " + m.Pool.String()
}
