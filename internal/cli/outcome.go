package cli

import "github.com/osgitops/osgitops/internal/report"

// printSummary prints the outcome of a pass whose plan was not shown, and returns the exit status.
func (a *App) printSummary(status *report.Status) error {
	text := report.Line(status.Headline()+": "+status.StateCounts()) + "\n"
	if status.ReadOnlyReason() != "" {
		text += report.StepsText(status.Pending)
	}
	if err := a.print([]byte(text)); err != nil {
		return err
	}
	return a.printOutcome(status)
}

// printOutcome prints what a pass has left undone, and returns the exit status.
func (a *App) printOutcome(status *report.Status) error {
	rest := *status
	rest.Errors = nil
	// The trailer has to come last, since the command that does the same follows it.
	endsWithTrailer := status.CodeToGive() != ""
	if endsWithTrailer {
		a.noteObstacles(status)
	}
	if err := a.print([]byte(rest.Outcome(a.styled()))); err != nil {
		return err
	}
	if !endsWithTrailer {
		a.noteObstacles(status)
	}
	return exitWith(status)
}

// noteObstacles says why nothing is changed, and what has failed.
func (a *App) noteObstacles(status *report.Status) {
	if reason := status.ReadOnlyReason(); reason != "" {
		a.notef("%s", reason)
	}
	for _, message := range status.Errors {
		a.notef("%s", message)
	}
}

func exitWith(status *report.Status) error {
	if code := status.ExitCode(); code != 0 {
		return exitStatus(code)
	}
	return nil
}

// offerApproval prints the command that approves the held steps. The report's commit trailer works only where a daemon reads commits.
func (a *App) offerApproval(status *report.Status, command string) {
	if status.CodeToGive() != "" {
		a.notef("Or run %s %s", command, status.Approval)
	}
}
