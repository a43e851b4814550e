package swift

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// An ACL is an ordered list, since of the referrers that match a request the last one decides.
const (
	referrerPrefix = ".r:"
	anyReferrer    = ".r:*"
	anyUser        = "*:*"
	listings       = ".rlistings"
)

func splitACL(header string) (entries []string) {
	for entry := range strings.SplitSeq(header, ",") {
		entry = strings.TrimSpace(entry)
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func normalizeACL(entries []string) {
	for i, entry := range entries {
		if stored := asStored(entry); stored != entry && !resource.IsPlaceholder(entry) {
			entries[i] = stored
		}
	}
}

// asStored spells an entry as Swift gives it back: ".referrer: *.example.org" is ".r:.example.org".
func asStored(entry string) string {
	designator, host, hasColon := strings.Cut(entry, ":")
	if !hasColon || !slices.Contains([]string{".r", ".ref", ".referer", ".referrer"}, strings.TrimSpace(designator)) {
		return strings.TrimSpace(entry)
	}
	host, denied := strings.CutPrefix(strings.TrimSpace(host), "-")
	host = strings.TrimSpace(host)
	if strings.HasPrefix(host, "*.") {
		host = host[1:]
	}
	if denied {
		host = "-" + host
	}
	return referrerPrefix + host
}

func validateACL(errs *resource.FieldErrors, field string, entries []string) {
	for i, entry := range entries {
		if fault := entryFault(field, entry); fault != "" && !resource.IsPlaceholder(entry) {
			errs.Add(resource.EntryPath(field, i), "%s: %q %s", field, entry, fault)
		}
	}
}

// entryFault says what is wrong with an entry of the ACL in a field, and what to do. It is empty if nothing is.
func entryFault(field, entry string) string {
	before, after, hasColon := strings.Cut(entry, ":")
	host, isReferrer := strings.CutPrefix(entry, referrerPrefix)
	host = strings.TrimPrefix(host, "-")
	switch {
	case !fitsHeader(entry):
		return "is empty or has a control character; write PROJECT_ID:USER_ID, or remove the entry"
	case strings.Contains(entry, ","):
		return "has a comma, with which Swift separates entries; make a list of them"
	case field == "write" && (isReferrer || entry == listings):
		return "is only for read, since Swift lets nobody write without a token; write PROJECT_ID:USER_ID"
	case isReferrer && (host == "" || host == "." || host != "*" && strings.Contains(host, "*")):
		return "names no referrer; write .r:* for everyone, .r:example.org for a host, or .r:.example.org for a domain"
	case !isReferrer && entry != listings && strings.HasPrefix(entry, "."):
		return "is not known to Swift; those with a dot are .r:HOST and .rlistings"
	case hasColon && (before == "" || after == ""):
		return "lacks its project or its user; write PROJECT_ID:USER_ID, with * for any"
	}
	return ""
}
