package migrate

import (
	"fmt"
	"slices"
	"strings"
)

// addressesPerCommand keeps a command line within what any shell takes.
const addressesPerCommand = 200

// stateSteps says how Terraform or OpenTofu lets go of some entries. It lets go before osgitops adopts, since its next apply would
// take the markers for drift. The commands are `state rm`, as a removed block can name no instance, and its default is to destroy.
func stateSteps(program string, taken []*entry, all int, to destination) string {
	var commands strings.Builder
	for entries := range slices.Chunk(taken, addressesPerCommand) {
		commands.WriteString(program + " state rm")
		for _, e := range entries {
			commands.WriteString(" \\\n  " + shellQuote(e.address))
		}
		commands.WriteString("\n")
	}
	rest := ""
	if len(taken) < all {
		rest = "   What is not taken over stays in the state. Where it refers to one of them, give it the ID or a data source.\n"
	}
	return fmt.Sprintf(`To make %[1]s let go without deleting anything, and never with its destroy:
1. Stop whatever runs %[1]s on this state. Check that this plan has only adoptions:
     osgitops plan %[2]s
2. In the configuration's folder and workspace, save the state, and take the resources out of it.
   Keep the copy out of Git. It may be the only place of private keys and passwords that %[1]s made.
     %[1]s state pull > before-osgitops.tfstate
%[3]s3. Now, and not before, delete their blocks from the configuration. If they stay, the next apply makes the objects again.
%[4]s   This plan must then create and destroy none of them:
     %[1]s plan
4. Adopt them:
     osgitops apply %[2]s
`, program, to.arguments(), indent("     ", commands.String()), rest)
}
