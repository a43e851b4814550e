package manila

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ShareAccess lets some clients mount a share. Once a spec is normalised, each rule has one client, as Manila's do.
type ShareAccess struct {
	To    []string `json:"to" spec:"required,many" doc:"The clients: addresses or ranges, or by type the names of users, certificates or Ceph identities."`
	Type  string   `json:"type" enum:"ip,user,cert,cephx" default:"ip" doc:"How a client is recognised. NFS usually takes ip, CIFS user, and CEPHFS cephx."`
	Level string   `json:"level" enum:"rw,ro" default:"rw" emptied:"write ro, or rw to allow writing" doc:"Whether the clients may write, or only read."`
}

// GrantedRule is a rule that a share has. The key that Manila gives with a cephx rule is never read.
type GrantedRule struct {
	ShareAccess
	ID, State string
	// Ours says that osgitops made it. One that has failed is taken back only then, as the manifest may leave access to others.
	Ours bool
}

const (
	byAddress = "ip"

	ruleActive = "active"
	ruleFailed = "error"

	// hiddenClient is what Manila shows for the client of a rule that another user or a service has locked.
	hiddenClient = "******"
)

var _ resource.Normalizer = (*ShareAccess)(nil)
var _ resource.Validator = (*ShareAccess)(nil)

// Normalize implements resource.Normalizer. Manila takes 10.0.0.1 and 10.0.0.1/32 for the same, and keeps either as it came.
func (r *ShareAccess) Normalize() {
	for i, to := range r.To {
		addresses, err := parseRange(to)
		if r.Type != byAddress || err != nil {
			continue
		}
		text := addresses.String()
		if addresses.IsSingleIP() {
			text = addresses.Addr().String()
		}
		if text != to {
			r.To[i] = text
		}
	}
}

func parseRange(text string) (netip.Prefix, error) {
	ip, err := netip.ParseAddr(text)
	if err == nil && ip.Zone() == "" {
		return netip.PrefixFrom(ip, ip.BitLen()), nil
	}
	return netip.ParsePrefix(text)
}

// Validate implements resource.Validator.
func (r *ShareAccess) Validate(errs *resource.FieldErrors) {
	for i, to := range r.To {
		if fault := clientFault(r.Type, to); fault != "" && !resource.IsPlaceholder(to) {
			errs.Add(resource.EntryPath("to", i), "access: %q %s", to, fault)
		}
	}
}

// clientFault says why Manila would refuse a client in a rule of that type, and what to do. It is empty if it would not.
func clientFault(ruleType, to string) string {
	addresses, err := parseRange(to)
	length := utf8.RuneCountInString(to)
	switch {
	case ruleType == byAddress && err != nil:
		return "is not an address or a range such as 10.0.0.0/24; for a name, set type to user, cert or cephx"
	case ruleType == byAddress && addresses != addresses.Masked():
		return "is an address inside a range; write " + addresses.Addr().String() + " for that client, or " + addresses.Masked().String() + " for all"
	case ruleType == byAddress:
		return ""
	case to == "" || to != strings.TrimSpace(to) || strings.ContainsFunc(to, unicode.IsControl) || to == hiddenClient:
		return "is no name; write one, with no outer space or line break"
	case ruleType == "user" && (length < 4 || length > rest.MaxEntry || strings.ContainsAny(to, `"/\[]:;|=,+*?<>`)):
		return `is not a user or a group; use 4 to 255 characters, and none of "/\[]:;|=,+*?<>`
	case ruleType == "cert" && length > 64:
		return "is too long for a certificate's common name; use at most 64 characters"
	case ruleType == "cephx" && (length != len(to) || length > rest.MaxEntry || strings.Contains(to, ".")):
		return `is not a Ceph identity; use at most 255 ASCII characters, with no dot and so without "client."`
	}
	return ""
}

// validateLevels refuses two rules for one client. Those that say the same have been merged by then.
func validateLevels(errs *resource.FieldErrors, rules []ShareAccess) {
	for i, rule := range rules {
		if slices.ContainsFunc(rules[:i], rule.sameClient) {
			errs.Add("access", "access: %s has both rw and ro, and Manila takes one rule for a client; keep one", strings.Join(rule.To, ", "))
		}
	}
}

// oneClientEach splits rules that have several clients, and drops repeats.
func oneClientEach(rules []ShareAccess) []ShareAccess {
	var split []ShareAccess
	for _, rule := range rules {
		if len(rule.To) == 0 { // a fault, which must stay to be reported
			split = append(split, rule)
		}
		for _, to := range rule.To {
			single := ShareAccess{To: []string{to}, Type: rule.Type, Level: rule.Level}
			if !slices.ContainsFunc(split, single.same) {
				split = append(split, single)
			}
		}
	}
	if len(rules) == 0 {
		return rules
	}
	return split
}

func (r ShareAccess) sameClient(other ShareAccess) bool {
	return r.Type == other.Type && slices.Equal(r.To, other.To)
}

func (r ShareAccess) same(other ShareAccess) bool {
	return r.sameClient(other) && r.Level == other.Level
}

// failedRules returns the rules that are wanted and that the back end could not apply.
func failedRules(want []ShareAccess, granted []GrantedRule) []GrantedRule {
	return slices.DeleteFunc(slices.Clone(granted), func(rule GrantedRule) bool {
		return rule.State != ruleFailed || !slices.ContainsFunc(want, rule.same)
	})
}

func describeRules(rules []GrantedRule) string {
	var clients []string
	for _, rule := range rules {
		clients = append(clients, rule.Type+" "+rule.To[0])
	}
	slices.Sort(clients)
	return strings.Join(clients, ", ")
}

func ruleListing(shareID string) client.Request {
	return client.Request{Service: client.Share, Path: "share-access-rules", Query: url.Values{"share_id": {shareID}}, Version: neededVersion}
}

// readAccess gives an observed share its rules. The share is busy for as long as one of them is.
func readAccess(ctx context.Context, s *rest.Session, o *resource.Object) error {
	entries, err := s.IdentifiedEntries(ctx, ruleListing(o.ID), "access_list")
	share := o.Spec.(*Share)
	for _, a := range entries {
		rule := ShareAccess{To: []string{a.Text("access_to")}, Type: a.Text("access_type"), Level: a.Text("access_level")}
		if rule.To[0] == hiddenClient {
			o.Unsupported = resource.WithoutRepeats(append(o.Unsupported, "locked access rules"))
			continue
		}
		rule.Normalize()
		state := a.Text("state")
		share.Access = append(share.Access, rule)
		ours := rest.Get[rest.Attributes](a, "metadata").Text(rest.MarkerKey) != ""
		share.Granted = append(share.Granted, GrantedRule{ShareAccess: rule, ID: a.Text("id"), State: state, Ours: ours})
		switch {
		case o.State != resource.Ready, state == ruleActive:
		case state == ruleFailed:
			o.Status = "available, with an access rule in error"
		default:
			o.State = resource.Busy
			o.Status = "available, with an access rule that is " + state
		}
	}
	slices.SortFunc(share.Access, func(a, b ShareAccess) int { return slices.Compare(a.To, b.To) })
	return err
}

// changeAccess takes the next step toward the wanted rules, and reports whether there was one. New clients are let in before
// old ones are shut out, so that a range can be exchanged while it is in use. A rule whose level changes goes first and is then
// made again, because Manila has one rule for each client, and most back ends ignore a change to it.
func changeAccess(ctx context.Context, s *rest.Session, w resource.Write) (bool, error) {
	want, granted := w.Spec.(*Share).Access, w.Object.Spec.(*Share).Granted
	failed := slices.DeleteFunc(failedRules(want, granted), func(rule GrantedRule) bool { return !rule.Ours })
	if len(failed) > 0 && w.Marker != nil {
		return true, takeBack(ctx, s, w, failed)
	}
	if !w.Changes("access") {
		return false, nil
	}
	missing := slices.DeleteFunc(slices.Clone(want), func(rule ShareAccess) bool {
		return slices.ContainsFunc(granted, func(other GrantedRule) bool { return rule.sameClient(other.ShareAccess) })
	})
	if len(missing) > 0 {
		return true, allow(ctx, s, w.Object.ID, missing)
	}
	unwanted := slices.DeleteFunc(slices.Clone(granted), func(rule GrantedRule) bool { return slices.ContainsFunc(want, rule.same) })
	return len(unwanted) > 0, deny(ctx, s, w.Object.ID, unwanted)
}

// takeBack removes rules that have failed, since Manila never tries one again and refuses a second beside it.
func takeBack(ctx context.Context, s *rest.Session, w resource.Write, failed []GrantedRule) error {
	if err := deny(ctx, s, w.Object.ID, failed); err != nil {
		return err
	}
	// Until they are gone the share is busy, and the report would say that in place of the error.
	awaitGone(ctx, s, ruleListing(w.Object.ID), "access_list", func(a rest.Attributes) bool { return strings.Contains(a.Text("state"), "deny") })
	return resource.Errorf(resource.Terminal, "Manila's back end could not apply the access rule for %s, so that was taken back; "+
		"check that the cloud takes its type for %s", describeRules(failed), w.Spec.(*Share).Protocol)
}

func allow(ctx context.Context, s *rest.Session, shareID string, rules []ShareAccess) error {
	for _, rule := range rules {
		body := map[string]any{"access_type": rule.Type, "access_to": rule.To[0], "access_level": rule.Level}
		body["metadata"] = map[string]string{rest.MarkerKey: "true"}
		if err := act(ctx, s, shareID, "allow_access", body); err != nil {
			return err
		}
	}
	return nil
}

func deny(ctx context.Context, s *rest.Session, shareID string, rules []GrantedRule) error {
	for _, rule := range rules {
		err := act(ctx, s, shareID, "deny_access", map[string]any{"access_id": rule.ID})
		if err != nil && !client.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// act sends one of a share's actions, and drops the reply.
func act(ctx context.Context, s *rest.Session, shareID, action string, body map[string]any) error {
	r := client.Request{Service: client.Share, Method: http.MethodPost, Path: shares().At(shareID) + "/action", Version: neededVersion}
	r.Body = map[string]any{action: body}
	return s.Do(ctx, r, nil)
}
