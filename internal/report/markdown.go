package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// markdown returns a text that reads as itself anywhere in a line of Markdown, a table's cell included.
func markdown(text string) string {
	text = Line(text)
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	var b strings.Builder
	for i, r := range text {
		switch before := text[:i]; {
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case r == '&':
			b.WriteString("&amp;")
		case r == ' ' && i == 0:
			b.WriteString("&#32;")
		case strings.ContainsRune("\\`*[]|#~$", r), r == '_' && (!inWord(i-1) || !inWord(i+1)),
			// These would make a link of an address.
			r == ':' && strings.HasPrefix(text[i:], "://"), r == '.' && strings.EqualFold(before[max(i-3, 0):], "www"),
			// These would begin a list or a rule.
			i == 0 && strings.ContainsRune("-+=", r),
			(r == '.' || r == ')') && i > 0 && i < 10 && strings.Trim(before, "0123456789") == "" && !inWord(i+1):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// fenced returns lines as a block of Markdown that nothing in them can close.
func fenced(language, lines string) string {
	longest := 2
	for run := range strings.FieldsFuncSeq(lines, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + lines + fence
}

// blocks puts an empty line between blocks of Markdown, and leaves out the empty ones. It escapes nothing.
func blocks(all ...string) string {
	return strings.Join(filtered(all, func(block string) bool { return block != "" }), "\n\n")
}

// strong escapes a sentence and makes it bold, unless it is empty.
func strong(sentence string) string {
	if sentence == "" {
		return ""
	}
	return "**" + markdown(sentence) + "**"
}

// bullets escapes items and lists them, or the first maxRows.
func bullets(items []string) string {
	head := HeadOf(items, maxRows)
	lines := mapped(head.Items, func(item string) string { return "- " + markdown(clip(item, maxLine)) })
	return blocks(strings.Join(lines, "\n"), andMore(head.More))
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return "And " + strconv.Itoa(n) + " more."
}
