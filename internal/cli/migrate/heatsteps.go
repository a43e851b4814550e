package migrate

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ScriptFile makes Heat let go.
const ScriptFile = "let-go.sh"

//go:embed let-go.sh
var scriptStart string

// stackSteps says how Heat lets go of a stack, and returns the script for that. The first of the stacks is the one that the others are
// nested in. Most clouds refuse to abandon a stack, so the script sets deletion_policy, which takes an update. If there are
// risks in that, there is no script.
func stackSteps(endpoint string, stacks []stack, risks []string, to destination) (steps string, files map[string][]byte) {
	if len(risks) > 0 {
		return "Heat cannot safely let go yet, as that takes an update of the stack. Do not delete the stack, and do not apply.\n" +
			indent("  ", strings.Join(risks, "\n")+"\n") + "Then export again with --force, which gives the steps.\n", nil
	}
	script := scriptStart + "\nheat=" + shellQuote(endpoint) + "\n\n# Parents come first, since their update writes their children's templates anew.\n"
	for _, s := range stacks {
		script += "retain " + shellQuote(s.path()) + "\n"
	}
	script += "\n# A nested stack would outlive its parent, where no listing shows it.\n"
	for _, s := range slices.Backward(stacks) {
		script += "forget " + shellQuote(s.path()) + "\n"
	}
	what := "the stack"
	if len(stacks) > 1 {
		what += " and the " + strconv.Itoa(len(stacks)-1) + " nested in it"
	}
	steps = fmt.Sprintf(`To make Heat let go without deleting anything, and never with a plain stack delete:
1. Stop whatever updates or scales the stack. Check that this plan has only adoptions:
     osgitops plan %[1]s
2. Save the stack's outputs, and keep them out of Git. Passwords and private keys that Heat made are nowhere else.
     openstack stack output show --all -f yaml %[2]s > before-osgitops.txt
3. Read this script and run it. It gives every resource deletion_policy: Retain, checks that, and then deletes
   %[3]s. Every object stays, also those that are not taken over. It needs openstack, curl and jq.
     sh %[4]s
4. Adopt them:
     osgitops apply %[1]s
`, to.arguments(), shellQuote(stacks[0].ID), what, shellQuote(filepath.Join(to.dir, ScriptFile)))
	return steps, map[string][]byte{ScriptFile: []byte(script)}
}
