package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a sandboxed service may see no zone files
)

const (
	always     = "always"
	minutesDay = 24 * 60
)

// Window is the times of the week at which changes may be made. The zero value is always open.
type Window struct{ spans []span }

// span is a range of minutes on the wall clock of its zone. One that ends before it starts runs into the next day.
type span struct {
	days     [7]bool
	from, to int
	zone     *time.Location
}

var spanPattern = regexp.MustCompile(`^(?:([A-Za-z][A-Za-z, -]*?)\s+)?(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)(?:\s+(\S+))?$`)

// Set reads ranges of the form "[DAYS] HH:MM-HH:MM [ZONE]", with semicolons between them. A range with no zone has that of
// the next range that names one, else of the previous, else UTC.
func (w *Window) Set(s string) error {
	w.spans = nil
	if s == always {
		return nil
	}
	zone := time.UTC
	for part := range strings.SplitSeq(s, ";") {
		next, err := parseSpan(strings.TrimSpace(part))
		if err != nil {
			return fmt.Errorf("%q is not a window: %w", part, err)
		}
		w.spans = append(w.spans, next)
		zone = cmp.Or(next.zone, zone)
	}
	for i := range slices.Backward(w.spans) {
		zone = cmp.Or(w.spans[i].zone, zone)
		w.spans[i].zone = zone
	}
	return nil
}

func parseSpan(text string) (s span, err error) {
	m := spanPattern.FindStringSubmatch(text)
	if m == nil {
		return s, errors.New(`write it like "Mon-Fri 09:00-17:00 Europe/Berlin" or "22:00-04:00"`)
	}
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour)
		m, _ := strconv.Atoi(minute)
		return h*60 + m
	}
	s.from, s.to = minutes(m[2], m[3]), minutes(m[4], m[5])
	if s.from >= minutesDay || s.to > minutesDay || s.from == s.to {
		return s, errors.New("its times must differ, and lie from 00:00 to 24:00")
	}
	if m[6] != "" {
		s.zone, err = time.LoadLocation(m[6])
		if err != nil {
			return s, fmt.Errorf("%q is not a time zone such as UTC or Europe/Berlin", m[6])
		}
	}
	s.days, err = parseDays(m[1])
	return s, err
}

func parseDays(text string) (days [7]bool, err error) {
	if text == "" {
		text = "Sun-Sat"
	}
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		from, to := weekday(first), weekday(last)
		if from < 0 || to < 0 {
			return days, fmt.Errorf("%q is not a day or a range of days, such as Sat or Mon-Fri", part)
		}
		for days[to] = true; from != to; from = (from + 1) % len(days) {
			days[from] = true
		}
	}
	return days, nil
}

func weekday(name string) int {
	name = strings.TrimSpace(name)
	for day := time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return int(day)
		}
	}
	return -1
}

func (s span) holds(t time.Time) bool {
	t = t.In(s.zone)
	minute, today, yesterday := t.Hour()*60+t.Minute(), s.days[t.Weekday()], s.days[(t.Weekday()+6)%7]
	if s.from < s.to {
		return today && minute >= s.from && minute < s.to
	}
	return today && minute >= s.from || yesterday && minute < s.to
}

// Opens returns when the window next opens, in its own zone, or the zero time if it is open now.
func (w Window) Opens(now time.Time) time.Time {
	// Asking minute by minute is right across every change of the clocks. Each range holds some minute within three weeks.
	for t := now; len(w.spans) > 0; t = t.Truncate(time.Minute).Add(time.Minute) {
		for _, s := range w.spans {
			switch holds := s.holds(t); {
			case holds && t.Equal(now):
				return time.Time{}
			case holds:
				return t.In(s.zone)
			}
		}
	}
	return time.Time{}
}
