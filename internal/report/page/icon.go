package page

import (
	"encoding/base64"
	"html/template"

	"github.com/osgitops/osgitops/internal/report"
)

// icon is the tab's: a dot in the colour of the state, or a grey ring if no state is known.
func icon(state report.State) template.URL {
	paint := `fill="none" stroke="#8a93a5" stroke-width="2"`
	colours := map[report.State]string{
		report.Synced: "#2da66b", report.Progressing: "#3b82e6", report.Held: "#9463ea",
		report.Drifted: "#d29a22", report.Paused: "#8a93a5", report.Failed: "#e5484d",
	}
	if colour, known := colours[state]; known {
		paint = `fill="` + colour + `"`
	}
	svg := `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="6" ` + paint + `/></svg>`
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(svg))) //nolint:gosec // made of constants
}
