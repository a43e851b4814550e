package notify

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/url"
	"strings"
)

// defuser takes the meaning out of what chats act on. Each also gets the text as code or as plain text, but Mattermost expands
// <!channel> even there, Slack links addresses there, and Teams fills in {{DATE()}}. U+200B is a space with no width.
var defuser = strings.NewReplacer("@", "@\u200b", "{{", "{\u200b{\u200b", "<", "‹", ">", "›", "`", "'")

// unlinker breaks what readers' programs turn into links even in plain text.
var unlinker = strings.NewReplacer("://", ":\u200b//", "www.", "www\u200b.")

func unlink(text string) string { return unlinker.Replace(text) }

func defuse(text string) string { return defuser.Replace(unlink(text)) }

func slackText(text string) string { return strings.ReplaceAll(defuse(text), "&", "&amp;") }

func codeBlock(text string) string { return "\n```\n" + text + "\n```" }

func slackBody(m message) object {
	return object{
		"text":  "*" + slackText(m.Title) + "*" + codeBlock(slackText(m.body())),
		"parse": "none", "link_names": false, "unfurl_links": false, "unfurl_media": false,
	}
}

func mattermostBody(m message) object {
	return object{"text": "**" + defuse(m.Title) + "**" + codeBlock(defuse(m.body()))}
}

// teamsBody is an Adaptive Card. Its text is in TextRuns, which unlike TextBlocks are not read as Markdown.
func teamsBody(m message) object {
	block := func(text, style, value, spacing string) object {
		return object{"type": "RichTextBlock", "spacing": spacing, "inlines": []object{{"type": "TextRun", "text": defuse(text), style: value}}}
	}
	blocks := []object{block(m.Title, "weight", "Bolder", "None")}
	for paragraph := range strings.SplitSeq(m.body(), "\n\n") {
		spacing := "Default"
		for line := range strings.SplitSeq(paragraph, "\n") {
			blocks = append(blocks, block(line, "fontType", "Monospace", spacing))
			spacing = "None"
		}
	}
	card := object{"type": "AdaptiveCard", "version": "1.2", "body": blocks, "msteams": object{"width": "Full"}}
	return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}}}
}

// hook returns the sender for a service whose URL is all that it needs.
func (o Options) hook(u *url.URL, fragment string, body func(message) object) (sender, error) {
	if fragment != "" {
		return nil, errors.New("this service's URL has no # part; put a space before a comment")
	}
	return func(ctx context.Context, m message) error {
		return o.call(ctx, http.MethodPost, u.String(), nil, encode(body(m)))
	}, nil
}

const matrixForm = "write matrix+https://HOMESERVER/!ROOM_ID#token=ACCESS_TOKEN"

// matrix returns the sender for a room. The event's ID is the transaction's, so the homeserver drops a repeat.
func (o Options) matrix(u *url.URL, fragment string) (sender, error) {
	prefix, room, hasRoom := strings.Cut(u.Path, "/!")
	token, hasToken := strings.CutPrefix(fragment, "token=")
	switch {
	case !hasRoom || room == "":
		return nil, errors.New("the URL needs the room's ID, which begins with ! and is in the room's advanced settings; " + matrixForm)
	case !hasToken || token == "" || u.User != nil || u.RawQuery != "":
		return nil, errors.New("the URL needs an access token at its end, and no user or query; " + matrixForm)
	}
	server := url.URL{Scheme: u.Scheme, Host: u.Host, Path: prefix}
	events := server.String() + "/_matrix/client/v3/rooms/" + url.PathEscape("!"+room) + "/send/m.room.message/"
	return func(ctx context.Context, m message) error {
		title := defuse(m.Title)
		text := defuse(m.body())
		body := object{
			"msgtype": "m.text", "body": title + "\n" + text, "m.mentions": object{}, "format": "org.matrix.custom.html",
			"formatted_body": "<strong>" + html.EscapeString(title) + "</strong><pre><code>" + html.EscapeString(text) + "</code></pre>",
		}
		return o.call(ctx, http.MethodPut, events+m.ID, http.Header{"Authorization": {"Bearer " + token}}, encode(body))
	}, nil
}
