package cli

import "github.com/osgitops/osgitops/internal/report"

// summarize prints the outcome of a pass whose plan was not shown, and returns the exit status.
func (a *App) summarize(status *report.Status) error {
	text := report.Line(status.Headline()+": "+status.Census()) + "\n"
	if status.Standstill() != "" {
		text += report.StepsText(status.Pending)
	}
	if err := a.print([]byte(text)); err != nil {
		return err
	}
	return a.conclude(status)
}

// conclude prints what a pass has left undone, and returns the exit status.
func (a *App) conclude(status *report.Status) error {
	rest := *status
	rest.Errors = nil
	if err := a.print([]byte(rest.Outcome(a.fancy()))); err != nil {
		return err
	}
	if standstill := status.Standstill(); standstill != "" {
		a.notef("%s", standstill)
	}
	for _, message := range status.Errors {
		a.notef("%s", message)
	}
	return exitWith(status)
}

func exitWith(status *report.Status) error {
	if code := status.ExitCode(); code != 0 {
		return exit(code)
	}
	return nil
}

// offerApproval follows the trailer that a report offers, which is of no use where no daemon reads commits.
func (a *App) offerApproval(status *report.Status, command string) {
	if status.Approval != "" {
		a.notef("Or run %s %s", command, status.Approval)
	}
}
