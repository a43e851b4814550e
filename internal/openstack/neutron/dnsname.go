package neutron

import (
	"regexp"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// maxDNSName is the longest name that DNS takes, without its final dot.
const maxDNSName = 253

var (
	dnsLabels = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+$`)
	// dnsKeywords are those that Neutron fills in where a domain has them, if it has the extension for that.
	dnsKeywords = regexp.MustCompile(`<(project|user)_(id|name)>`)
)

// absoluteDomain gives a domain as Neutron stores it: in lower case, and with a final dot.
func absoluteDomain(domain string) string {
	if domain == "" {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(domain), ".") + "."
}

// validateDNSName checks a name or a domain in lower case, which may be empty.
func validateDNSName(errs *resource.FieldErrors, field, name string) {
	absolute := dnsKeywords.ReplaceAllString(absoluteDomain(name), "keyword")
	if name != "" && (!dnsLabels.MatchString(absolute) || len(absolute) > maxDNSName+1) {
		errs.Add(field, "%s: %q is not a DNS name; between dots, use 1 to 63 letters, digits and inner dashes", field, name)
	}
}

func (f *FloatingIP) validateDNS(errs *resource.FieldErrors) {
	validateDNSName(errs, "dnsName", f.DNSName)
	validateDNSName(errs, "dnsDomain", f.DNSDomain)
	switch {
	case f.DNSName == "" && f.DNSDomain == "":
	case f.DNSDomain == "":
		errs.Add("dnsName", "a floating IP's dnsName needs the dnsDomain that it is in")
	case f.DNSName == "":
		errs.Add("dnsDomain", "a floating IP's dnsDomain needs a dnsName")
	case strings.HasSuffix(f.DNSName, "."):
		errs.Add("dnsName", "dnsName %q ends in a dot; write only what comes before dnsDomain", f.DNSName)
	case f.Pool != nil:
		errs.Add("dnsName", "a pool's addresses pass from claim to claim, and Neutron cannot rename one; name it with a DNSRecord")
	}
}
