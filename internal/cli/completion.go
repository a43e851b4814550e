package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *App) completion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Example: `  source <(osgitops completion bash)
  osgitops completion fish > ~/.config/fish/completions/osgitops.fish`,
		Args:      exactArgs("a shell: bash, zsh or fish"),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(c *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return c.Root().GenBashCompletionV2(a.Out, true)
			case "zsh":
				return c.Root().GenZshCompletion(a.Out)
			case "fish":
				return c.Root().GenFishCompletion(a.Out, true)
			}
			return fmt.Errorf("there is no completion for %q; use bash, zsh or fish", args[0])
		},
	}
}
