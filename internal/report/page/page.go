// Package page serves the status as one read-only web page that loads nothing from elsewhere. The page is whole without its
// scripts, which add the filter and the refresh. It has no login: whoever can reach it may see the status.
package page

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed filter.js
	filterScript string
	//go:embed patch.js
	patchScript string
	//go:embed place.js
	placeScript string
	//go:embed page.js
	pageScript string
)

// ageHeader carries the sentence about the age of the status, which changes while the page does not.
const ageHeader = "Osgitops-Age"

// Pass is one that has ended.
type Pass struct {
	Started  time.Time
	Duration time.Duration
	// Revision is the commit that it worked toward, or else the newest. Rejected is the newer one in whose place it did so.
	Revision, Rejected string
	State              report.State
	// Summary is what it did, as report.Tally says it. It is empty if it did nothing.
	Summary string
}

// Took is the duration, as exact as a reader needs it.
func (p Pass) Took() time.Duration {
	if p.Duration >= time.Second {
		return p.Duration.Round(100 * time.Millisecond)
	}
	return p.Duration.Round(time.Millisecond)
}

// Source returns the status, which is nil until there is one, and the recent passes with the newest first.
// It must change neither afterwards.
type Source func() (*report.Status, []Pass)

type handler struct {
	source   Source
	template *template.Template
	policy   string
}

// Handler serves the page at whatever path it is given.
func Handler(source Source) http.Handler {
	script := `"use strict";` + "\n" + filterScript + patchScript + placeScript + pageScript
	functions := template.FuncMap{
		"line": report.Line, "short": report.Short, "trailer": report.Trailer, "icon": icon,
		"build":  func() string { return digest([]byte(markup + style + script)) },
		"show":   func(value any) string { return report.Line(report.Show(value)) },
		"style":  func() template.CSS { return template.CSS(style) }, //nolint:gosec // embedded at build time
		"script": func() template.JS { return template.JS(script) },  //nolint:gosec // embedded at build time
	}
	return &handler{
		source, template.Must(template.New("page").Funcs(functions).Parse(markup)),
		fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; connect-src 'self'; img-src data:; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'", digest([]byte(style)), digest([]byte(script))),
	}
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the status page is read-only", http.StatusMethodNotAllowed)
		return
	}
	status, passes := h.source()
	if status == nil {
		status = report.Summarize(report.Input{Waiting: "the first pass has not ended yet"})
	}
	timeless := *status
	timeless.Freshness = nil
	version := digest(fmt.Append(timeless.JSON(), status.Freshness.Doubtful()))
	tag := `W/"` + digest(fmt.Append(nil, version, passes, h.policy)) + `"`
	age := status.Freshness.Note(time.Now())
	for name, value := range map[string]string{
		"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": h.policy, "X-Content-Type-Options": "nosniff",
		"Referrer-Policy": "no-referrer", "Cache-Control": "no-cache", "Vary": "Accept-Encoding", "ETag": tag, ageHeader: age,
	} {
		header.Set(name, value)
	}
	if r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}

	var body bytes.Buffer
	if err := h.template.Execute(&body, newView(status, passes, version, tag, age)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = w.Write(body.Bytes())
		return
	}
	header.Set("Content-Encoding", "gzip")
	zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	_, _ = zip.Write(body.Bytes())
	_ = zip.Close()
}
