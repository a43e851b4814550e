package octavia

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// L7Rule is one condition on a request.
type L7Rule struct {
	Type    string `json:"type" api:"type" spec:"required,always" enum:"HOST_NAME,PATH,FILE_TYPE,HEADER,COOKIE,SSL_CONN_HAS_CERT,SSL_VERIFY_RESULT,SSL_DN_FIELD" doc:"What part of the request is looked at."`
	Key     string `json:"key" api:"key" spec:"always,fromgit" max:"255" doc:"The name of the header, the cookie or the certificate's field."`
	Compare string `json:"compare" api:"compare_type" spec:"always" enum:"EQUAL_TO,STARTS_WITH,ENDS_WITH,CONTAINS,REGEX" default:"EQUAL_TO" doc:"How it is compared with the value."`
	Value   string `json:"value" api:"value" spec:"required,always,fromgit" max:"255" doc:"What it is compared with."`
	Invert  bool   `json:"invert" api:"invert" spec:"always" doc:"Whether the comparison must fail."`
	Off     bool   `json:"off" spec:"always,internal" doc:"Whether someone has switched it off."`
}

// The types of rule, and the comparisons, that mean something here.
const (
	hostRule, pathRule, fileRule, headerRule, cookieRule  = "HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"
	hasCertRule, verifyRule, certFieldRule                = "SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT", "SSL_DN_FIELD"
	equalTo, startsWith, endsWith, contains, matchesRegex = "EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "REGEX"
)

var (
	token       = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	headerValue = regexp.MustCompile(`^([!-~]+|"[ -~]*")$`)
	cookieValue = regexp.MustCompile(`^[!#-:<-\[\]-~]+$`)
	number      = regexp.MustCompile(`^\d+$`)
)

var _ resource.Validator = (*L7Rule)(nil)

// Validate implements resource.Validator.
func (r *L7Rule) Validate(errs *resource.FieldErrors) {
	if fault := r.fault(); fault != "" {
		errs.Add("", "%s", fault)
	}
}

// fault says why Octavia would refuse the rule, or is empty.
func (r L7Rule) fault() string {
	keyed := r.Type == headerRule || r.Type == cookieRule || r.Type == certFieldRule
	onlyEqual := r.Type == hasCertRule || r.Type == verifyRule
	switch {
	case keyed != (r.Key != ""):
		return "a rule needs a key if its type is HEADER, COOKIE or SSL_DN_FIELD, and takes none otherwise"
	case keyed && (!token.MatchString(r.Key) || len(r.Key) > 255):
		return fmt.Sprintf("%q is not a name such as X-Version", r.Key)
	case r.Value == "" || len(r.Value) > 255:
		return "a value needs 1 to 255 characters"
	case onlyEqual && r.Compare != equalTo, r.Type == fileRule && r.Compare != equalTo && r.Compare != matchesRegex:
		return fmt.Sprintf("a rule of type %s cannot compare with %s; use EQUAL_TO", r.Type, r.Compare)
	case r.Type == hasCertRule && !strings.EqualFold(r.Value, "true"):
		return `a rule of type SSL_CONN_HAS_CERT needs the value "true"; use invert for the opposite`
	case r.Type == verifyRule && !number.MatchString(r.Value):
		return `a rule of type SSL_VERIFY_RESULT needs a number for its value, such as "0" for a valid certificate`
	case r.Compare == matchesRegex:
		return regexFault(r.Value)
	case r.Type == cookieRule && !cookieValue.MatchString(r.Value), r.Type != certFieldRule && !headerValue.MatchString(r.Value):
		return fmt.Sprintf("Octavia cannot compare with %q; use printable ASCII with no spaces, or a regular expression", r.Value)
	}
	return ""
}

// regexFault reports only what is wrong in every dialect. The provider's knows more than Go's, such as looking ahead.
func regexFault(pattern string) string {
	_, err := syntax.Parse(pattern, syntax.Perl)
	broken := []syntax.ErrorCode{
		syntax.ErrMissingBracket, syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash,
	}
	if fault, ok := errors.AsType[*syntax.Error](err); ok && slices.Contains(broken, fault.Code) {
		return fmt.Sprintf("%q is not a regular expression: %s", pattern, fault.Code)
	}
	return ""
}

func (r L7Rule) describe() string {
	words := []string{r.Type, r.Key, r.Compare, r.Value}
	if r.Invert {
		words = slices.Insert(words, 0, "not")
	}
	if r.Off {
		words = append(words, "(off)")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func sortedRules(rules []L7Rule) []L7Rule {
	return slices.Compact(slices.SortedFunc(slices.Values(rules), func(a, b L7Rule) int { return cmp.Compare(a.describe(), b.describe()) }))
}

func (r L7Rule) inverted() L7Rule {
	r.Invert = !r.Invert
	return r
}

// everyRequest is a rule that all requests meet. Octavia never applies a policy that has none.
func everyRequest() L7Rule { return L7Rule{Type: pathRule, Compare: startsWith, Value: "/"} }

// implies reports whether every request that meets r is known to meet the other.
func (r L7Rule) implies(other L7Rule) bool {
	switch {
	case r == other || other == everyRequest():
		return true
	case r.Type != other.Type || r.Type != pathRule && r.Type != hostRule: // a header or a cookie can have several values
		return false
	case r.Invert:
		return other.Invert && other.inverted().implies(r.inverted())
	case other.Invert:
		return r.rulesOut(other) || other.rulesOut(r)
	}
	return r.within(other)
}

// excludes reports whether no request can meet both rules.
func (r L7Rule) excludes(other L7Rule) bool { return r.implies(other.inverted()) }

// within reports whether all texts that r's comparison accepts pass the other's.
func (r L7Rule) within(other L7Rule) bool {
	mine, theirs := r.Value, other.Value
	if r.Type == hostRule {
		mine, theirs = strings.ToLower(mine), strings.ToLower(theirs)
	}
	if r.Compare != equalTo && r.Compare != other.Compare {
		return false
	}
	switch other.Compare {
	case equalTo:
		return mine == theirs
	case startsWith:
		return strings.HasPrefix(mine, theirs)
	case endsWith:
		return strings.HasSuffix(mine, theirs)
	case contains:
		return strings.Contains(mine, theirs)
	}
	return false
}

// rulesOut reports whether no text that r's comparison accepts passes the other's.
func (r L7Rule) rulesOut(other L7Rule) bool {
	if r.Compare == equalTo {
		return other.Compare != matchesRegex && !r.within(other)
	}
	anchored := r.Compare == startsWith || r.Compare == endsWith
	return anchored && r.Compare == other.Compare && !r.within(other) && !other.within(r)
}

// conditionsOf writes rules as a person would.
func conditionsOf(rules []L7Rule) (c Conditions) {
	for _, rule := range rules {
		if rule.Invert || rule.Off || !c.take(rule) {
			c.Rules = append(c.Rules, rule)
		}
	}
	return c
}

// take puts a rule into the field that stands for it, and reports whether there is one that is still free.
func (c *Conditions) take(rule L7Rule) bool {
	text := func(field *string, value string) bool {
		free := *field == ""
		*field = cmp.Or(*field, value)
		return free
	}
	entry := func(field *map[string]string) bool {
		if *field == nil {
			*field = map[string]string{}
		}
		free := (*field)[rule.Key] == ""
		(*field)[rule.Key] = cmp.Or((*field)[rule.Key], rule.Value)
		return free
	}
	plainHost := rule.Type == hostRule && !strings.ContainsAny(rule.Value, "*/")
	plainPath := rule.Type == pathRule && strings.HasPrefix(rule.Value, "/") && !strings.ContainsAny(rule.Value, "?#*")
	switch {
	case plainHost && rule.Compare == equalTo:
		return text(&c.Host, rule.Value)
	case plainHost && rule.Compare == endsWith && strings.HasPrefix(rule.Value, "."):
		return text(&c.Host, "*"+rule.Value)
	case plainPath && rule.Compare == equalTo:
		return text(&c.Path, rule.Value)
	case plainPath && rule.Compare == startsWith:
		return text(&c.PathPrefix, rule.Value)
	case rule.Type == pathRule && rule.Compare == matchesRegex:
		return text(&c.PathRegex, rule.Value)
	case rule.Type == headerRule && rule.Compare == equalTo:
		return entry(&c.Headers)
	case rule.Type == cookieRule && rule.Compare == equalTo:
		return entry(&c.Cookies)
	}
	return false
}
