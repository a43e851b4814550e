package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

func (a *App) output() *cobra.Command {
	c := &cobra.Command{
		Use:   "output [NAME]",
		Short: "Print the outputs of the last pass, or one value",
		Long: `Print the outputs of the last pass. It asks the daemon, or reads the state file if none is running, and needs no cloud.
With a name it prints that value alone: a text as it is, and anything else as JSON.
It exits with 1 if a value that was asked for is not known, or if the last pass could not confirm it.`,
		Example: `  osgitops output
  curl "$(osgitops output url)"
  osgitops output --instance prod --output json`,
		Args: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return exactArgs("NAME")(c, args)
		},
		ValidArgsFunction: a.completeOutput,
	}
	format := outputFlag(c, "text", "json")
	c.RunE = func(c *cobra.Command, args []string) error {
		outputs, err := a.lastOutputs(c.Context())
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return a.printOutputs(outputs, format.chosen)
		}
		output, err := knownOutput(outputs, args[0])
		if err != nil {
			return err
		}
		return a.printValue(output, format.chosen)
	}
	return a.withHiddenSettings(a.withSettings(c, config.Installation), config.All)
}

func (a *App) lastOutputs(ctx context.Context) ([]report.Output, error) {
	s, err := a.settings.Find()
	if err != nil {
		return nil, err
	}
	status, _, err := lastStatus(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(status.Outputs)+len(status.Resources) == 0 && status.State != report.Synced {
		return nil, errors.New("the outputs are not known, since no pass has seen both the manifests and the cloud; see `osgitops status`")
	}
	return status.Outputs, nil
}

func (a *App) printOutputs(outputs []report.Output, format string) error {
	text := report.OutputsJSON(outputs)
	if format == "text" {
		text = []byte(report.OutputTable(outputs, a.styled()))
		if len(outputs) == 0 {
			a.notef("The last pass had no outputs. A manifest of the kind Output makes one.")
		}
	}
	if err := a.print(text); err != nil {
		return err
	}
	if i := slices.IndexFunc(outputs, func(o report.Output) bool { return !o.Known() }); i >= 0 {
		return notKnown(outputs[i])
	}
	return nil
}

func (a *App) printValue(output report.Output, format string) error {
	if format == "json" {
		return a.print(output.JSON())
	}
	lines := strings.Split(strings.TrimSuffix(output.Raw(), "\n"), "\n")
	if isTerminal(a.Out) {
		for i, line := range lines {
			lines[i] = report.Line(line)
		}
	}
	return a.print([]byte(strings.Join(lines, "\n") + "\n"))
}

// knownOutput returns the output of a name, or why a script cannot have its value.
func knownOutput(outputs []report.Output, name string) (report.Output, error) {
	names := outputNames(outputs)
	i := slices.Index(names, name)
	if i < 0 {
		hint := resource.Suggest(name, slices.Values(names))
		if hint == "" {
			hint = "; `osgitops output` lists those that it had"
		}
		return report.Output{}, fmt.Errorf("the last pass had no output %q%s", name, hint)
	}
	if !outputs[i].Known() {
		return report.Output{}, notKnown(outputs[i])
	}
	return outputs[i], nil
}

func notKnown(output report.Output) error {
	if output.Stale {
		return fmt.Errorf("the output %q may be out of date: %s; try again after the next pass, or see `osgitops status`", output.Name, output.Waits)
	}
	return fmt.Errorf("the output %q is not known yet: %s; see `osgitops status`", output.Name, output.Waits)
}

func outputNames(outputs []report.Output) []string {
	names := make([]string, len(outputs))
	for i, o := range outputs {
		names[i] = o.Name
	}
	return names
}

func (a *App) completeOutput(c *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	outputs, _ := a.lastOutputs(c.Context()) // the command itself says what is wrong
	return outputNames(outputs), cobra.ShellCompDirectiveNoFileComp
}
