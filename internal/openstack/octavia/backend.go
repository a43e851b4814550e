package octavia

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Backend is what a listener or a route says of its pool.
type Backend struct {
	Members            []Member            `json:"members" spec:"set" doc:"Where connections go. Any other member is drift, unless externalMembers is set."`
	ExternalMembers    bool                `json:"externalMembers" doc:"Whether members that another system adds stay."`
	MemberProtocol     string              `json:"memberProtocol" enum:"TCP,UDP,SCTP,HTTP,HTTPS,PROXY,PROXYV2" doc:"What is spoken to the members. PROXY and PROXYV2 tell them the client's address. A change makes a new pool. Default: the listener's protocol; HTTP for TERMINATED_HTTPS."`
	MemberTLS          *MemberTLS          `json:"memberTLS" doc:"Whether connections to the members are encrypted: true, or {ca: …} to check their certificates too."`
	Algorithm          string              `json:"algorithm" enum:"ROUND_ROBIN,LEAST_CONNECTIONS,SOURCE_IP,SOURCE_IP_PORT" doc:"How a member is chosen. Default: ROUND_ROBIN; with provider ovn, SOURCE_IP_PORT."`
	Monitor            *Monitor            `json:"monitor" doc:"How members are checked, or none. Default: by connecting every 10 seconds."`
	SessionPersistence *SessionPersistence `json:"sessionPersistence" doc:"How a client is kept with one member."`
	PoolAdminStateUp   *bool               `json:"poolAdminStateUp" doc:"Whether the pool is switched on. Left out, one that someone else switched off stays so, and is reported as drift."`
}

// HasMembers reports whether the manifest asks for a pool. An empty list of members does.
func (b *Backend) HasMembers() bool { return b.Members != nil || b.ExternalMembers }

// PoolProtocol returns the protocol of the pool, given that of its listener.
func (b *Backend) PoolProtocol(listener string) string {
	if listener == TerminatedHTTPS {
		listener = "HTTP"
	}
	return cmp.Or(b.MemberProtocol, listener)
}

// firstSetting returns the name of a field that is stated, if there is any.
func (b *Backend) firstSetting() string {
	for _, f := range resource.FieldsOf(reflect.TypeFor[Backend]()) {
		if f.Stated(b) {
			return f.Name
		}
	}
	return ""
}

// checkProtocol finds the settings that do not fit the listener's protocol. Their paths get a prefix.
func (b *Backend) checkProtocol(listener, prefix string, errs *resource.FieldErrors) {
	datagrams := isDatagrams(listener)
	if m := b.Monitor; m != nil {
		if !datagrams && (m.Type == "UDP-CONNECT" || m.Type == "SCTP") ||
			datagrams && (m.Type == "PING" || m.Type == "HTTPS" || m.Type == "TLS-HELLO") {
			errs.Add(prefix+"monitor.type", "a monitor of type %s cannot check the members of a %s listener", m.Type, listener)
		}
	}
	if p := b.SessionPersistence; p != nil && datagrams && strings.HasSuffix(p.Type, "_COOKIE") {
		errs.Add(prefix+"sessionPersistence", "a %s listener has no cookies; use SOURCE_IP", listener)
	}
	if b.MemberTLS.isOn() && (datagrams || listener == "HTTPS") {
		errs.Add(prefix+"memberTLS", "a %s listener passes on what it gets, and cannot encrypt it; remove memberTLS", listener)
	}
	if fitting := memberProtocols(listener); b.MemberProtocol != "" && !slices.Contains(fitting, b.MemberProtocol) {
		errs.Add(prefix+"memberProtocol", "a %s listener cannot speak %s to its members; use %s", listener, b.MemberProtocol, strings.Join(fitting, " or "))
	}
}

func memberProtocols(listener string) []string {
	switch listener {
	case "TCP":
		return []string{"TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2"}
	case "HTTPS":
		return []string{"HTTPS", "TCP", "PROXY", "PROXYV2"}
	case "HTTP", TerminatedHTTPS:
		return []string{"HTTP", "PROXY", "PROXYV2"}
	}
	return []string{listener}
}
