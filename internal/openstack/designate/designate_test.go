package designate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestEverySpellingOfANameHasOneShortForm(t *testing.T) {
	const zone = "example.org."
	for short, spellings := range map[string][]string{
		"@":                            {"@", "example.org", "example.org."},
		"www":                          {"www", "www.example.org", "www.example.org."},
		"*.app":                        {"*.app", "*.app.example.org."},
		"myexample.org":                {"myexample.org", "myexample.org.example.org."},
		"www.example.org.example.org.": {"www.example.org.example.org."},
		"www.example.net.":             {"www.example.net."},
	} {
		for _, name := range spellings {
			assert.Equal(t, short, shortName(name, zone), name)
			assert.Equal(t, fullName(name, zone), fullName(short, zone), name)
		}
	}
}

func FuzzATextIsReadBackAsItWasSent(f *testing.F) {
	for _, text := range []string{
		"v=spf1 -all", `"quoted"`, `"\"twice\""`, `half"`, `ends in \`, `""`, `"a\010b"`, `"\195\169"`, `"\255"`, `\065`, " padded ",
		strings.Repeat("a", 253), strings.Repeat("a", 254), strings.Repeat("é", 126), strings.Repeat("é", 200), strings.Repeat(`"\`, 200),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, written string) {
		text, err := canonicalText(strings.ToValidUTF8(written, ""))
		if err != nil {
			t.Skip(err)
		}
		sent := quoteText(text)
		read, err := canonicalText(sent)
		require.NoError(t, err, sent)
		assert.Equal(t, text, read)
		for _, piece := range quotedString.FindAllString(sent, -1) {
			assert.True(t, len(piece) <= maxQuoted || sent == text, piece)
		}
	})
}

func TestALongTextIsSplitOnlyWhereDesignateTakesThat(t *testing.T) {
	// In 254 bytes it has too few characters to count as long, and Designate would refuse two strings.
	for _, text := range []string{strings.Repeat("é", 127), strings.Repeat("a", 254), strings.Repeat("é", 300)} {
		errs := resource.Check(&DNSRecord{Zone: resource.Ref{Name: "z"}, Name: new("t"), Type: "TXT", Records: []string{text}})
		sent := quoteText(text)
		assert.Equal(t, len([]rune(sent)) <= maxQuoted, len(errs) > 0, sent)
	}
}

func TestARecordThatDesignateWouldRefuseIsNotValid(t *testing.T) {
	for _, c := range []struct{ name, recordType, value, fault string }{
		{"www", "A", "2001:db8::1", "needs the type AAAA"},
		{"www", "AAAA", "192.0.2.1", "needs the type A"},
		{"www", "CNAME", "web", "write the whole name"},
		{"www", "CNAME", "192.0.2.1", "give the address to an A or AAAA record"},
		{"www", "CNAME", "a.example.org,b.example.org", "has one value"},
		{"@", "CNAME", "web.example.org", "cannot have a CNAME"},
		{"@", "NS", "ns.example.org", "own NS record"},
		{"*", "NS", "ns.example.org", "cannot be a wildcard"},
		{"@", "MX", "mail.example.org", "a priority and a name"},
		{"@", "MX", "65536 mail.example.org", "from 0 to 65535"},
		{"sip", "SRV", "1 1 5060 sip.example.org", "_sip._tcp"},
		{"@", "SSHFP", "4 2 xyz", "hexadecimal"},
		{"@", "CAA", `0 issue ""`, "a value after the tag"},
		{"@", "TXT", "two\nlines", "on one line"},
		{"@", "TXT", "", "it is empty"},
		{"@", "TXT", `"a" "b"`, "write one text"},
		{"a.*", "A", "192.0.2.1", `unlike "*"`},
		{"bücher", "A", "192.0.2.1", "xn--"},
		{"", "A", "192.0.2.1", "1 to 63"},
	} {
		errs := resource.Check(&DNSRecord{Zone: resource.Ref{Name: "z"}, Name: &c.name, Type: c.recordType, Records: strings.Split(c.value, ",")})
		require.Len(t, errs, 1, c)
		assert.Contains(t, errs[0].Message, c.fault)
	}
}

func TestAZoneThatDesignateWouldRefuseIsNotValid(t *testing.T) {
	for _, c := range []struct{ name, email, fault string }{
		{"shop", "ops@example.org", "write the whole name"},
		{"*.example.org", "ops@example.org", `unlike "*"`},
		{"example.org", "ops", "around one @"},
		{"example.org", "ops+dns@example.org", "around one @"},
	} {
		errs := resource.Check(&DNSZone{Name: &c.name, Email: c.email})
		require.Len(t, errs, 1, c)
		assert.Contains(t, errs[0].Message, c.fault)
	}
}
