package manual

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// reader follows a page from top to bottom, in one shell, with the built program and a project of its own.
//
//	the page has                                  the reader
//	an `sh` block                                 runs each command, which must exit with 0 unless it ends in "# exits with 3"
//	a `text` block after that                     looks for its lines in the output, in order; "…" stands for any text
//	a block after "… `path/file.yaml`:"           writes that file, or edits it if the block is a `diff`
//	<!-- repeat --> before an `sh` block          runs it until it succeeds and prints what is shown
//	<!-- not run: REASON --> before a block       skips it
//	<!-- meanwhile: NAME --> before a block       first calls the test's function of that name
//
// A commit, an approval code, an ID, an address or a duration in shown output matches any other. Where a later command or file
// has the same example, the reader types the real value.
//
// The simulator is not made for the `openstack` command, so a block that uses it runs only on the lab:
//
//	MANUAL_ON_LAB=1 go test -tags lab -v -run TestTheTutorial ./test/manual
//
// A page that fails there leaves what it has made in its project.
type reader struct {
	*rig.Project
	t     *testing.T
	shell *shell
	// home is $HOME, and the folder in which the shell starts.
	home string
	// values holds what the reader types in place of a page's example.
	values map[string]string
	// meanwhile holds what happens outside the page, such as the loss of a host.
	meanwhile map[string]func()
}

// binaries is the folder of the built program.
var binaries string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "osgitops-manual-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binaries = dir
	m.Run()
}

// build runs only if a page is followed, so the other checks of the manual stay quick.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binaries, "../../cmd/osgitops").CombinedOutput()
})

// newReader has a clouds.yaml with the entries `openstack`, which OS_CLOUD names, and `admin`. Git knows the reader's name.
func newReader(t *testing.T) *reader {
	t.Parallel()
	output, err := build()
	require.NoError(t, err, "%s", output)
	simulated := &simulator.Options{Hosts: 10}
	if os.Getenv("MANUAL_ON_LAB") != "" {
		simulated = nil
	}
	project := rig.New(t, rig.Options{Simulator: simulated})

	// The daemon's socket lies below the home folder, and t.TempDir can be too long for a socket's path.
	home, err := os.MkdirTemp("", "home-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	r := &reader{Project: project, t: t, home: home, values: map[string]string{}, meanwhile: map[string]func(){}}
	r.shell = newShell(t, home, []string{
		"HOME=" + home, "PATH=" + home + "/.local/bin:" + binaries + ":" + os.Getenv("PATH"),
		"OS_CLIENT_CONFIG_FILE=" + project.CloudsFile, "OS_CLOUD=" + project.Cloud,
		"OSGITOPS_LISTEN=127.0.0.1:0", "GIT_CONFIG_NOSYSTEM=1",
	})
	r.write("~/.gitconfig", "[user]\nname = Reader\nemail = reader@example.org\n")
	if r.Sim == nil {
		r.install("openstack", fmt.Sprintf(`exec '%s/lab/lab' openstack %s "$@"`, rig.Root(), r.Name))
	}
	return r
}

// follow does all that a page says. Its name starts at the top of the repository.
func (r *reader) follow(page string) {
	r.t.Helper()
	for _, b := range blocks(read(r.t, page)[page]) {
		place := fmt.Sprintf("%s:%d", page, b.line)
		note, detail, _ := strings.Cut(b.note, ": ")
		require.Contains(r.t, []string{"", "repeat", "not run", "meanwhile"}, note, place)
		if note == "meanwhile" {
			require.Contains(r.t, r.meanwhile, detail, place)
			r.meanwhile[detail]()
		}
		switch {
		case note == "not run":
			require.NotEmpty(r.t, detail, "%s does not say why it is not run", place)
			r.t.Logf("%s is not run: %s", place, detail)
		case b.language == "sh" && r.Sim != nil && openstackCommand.MatchString(b.text):
			r.t.Logf("%s is not run: the openstack command needs the lab", place)
		case b.language == "sh":
			require.NoError(r.t, r.run(b), place)
		case b.language == "diff":
			require.NotEmpty(r.t, b.file, "%s does not say which file it changes", place)
			r.edit(b.file, r.typed(b.text))
		case b.file != "":
			r.write(b.file, r.typed(b.text))
		}
	}
}

// run runs an `sh` block, as often as its note allows, and logs the last try.
func (r *reader) run(b block) error {
	timeout := 2 * time.Minute
	if r.Sim == nil {
		timeout = commandTimeout
	}
	start := time.Now()
	for {
		session, err := r.try(b)
		waited := time.Since(start)
		if err == nil || b.note != "repeat" || waited > timeout {
			r.t.Logf("line %d, %s:\n%s", b.line, waited.Round(time.Millisecond), session)
			return err
		}
		time.Sleep(100*time.Millisecond + waited/20) // a long wait needs fewer tries
	}
}

var (
	openstackCommand = regexp.MustCompile(`(?m)(^ *|\$\(|[|&;] )openstack `)
	exitComment      = regexp.MustCompile(`# exits with (\d+)`)
)

// try runs an `sh` block once, and returns what a terminal would show. The error says how that differs from the page.
func (r *reader) try(b block) (session string, err error) {
	all := ""
	for _, command := range commands(r.typed(b.text)) {
		want := "0"
		if comment := exitComment.FindStringSubmatch(command); comment != nil {
			want = comment[1]
		}
		printed, status := r.shell.run(command)
		session += "$ " + command + printed
		if strconv.Itoa(status) != want {
			return session, fmt.Errorf("%s exits with %d, and not %s:\n%s", strings.TrimSpace(command), status, want, printed)
		}
		all += printed
	}
	values, missing := findOutput(r.typed(b.output), all)
	if missing != "" {
		return session, fmt.Errorf("the line %q is not in the output, or not in that order:\n%s", missing, all)
	}
	maps.Copy(r.values, values)
	return session, nil
}

// typed puts the real values in place of the examples.
func (r *reader) typed(text string) string {
	for example, value := range r.values {
		text = regexp.MustCompile(`\b`+regexp.QuoteMeta(example)+`\b`).ReplaceAllLiteralString(text, value)
	}
	return text
}

// sh runs commands of the test's own in the reader's shell, to prepare a page or to check on it. It returns what they print.
func (r *reader) sh(script string) (all string) {
	r.t.Helper()
	for _, command := range commands(script + "\n") {
		printed, status := r.shell.run(command)
		require.Zero(r.t, status, "%s%s", command, printed)
		all += printed
	}
	return all
}

// path resolves a name as the shell would now.
func (r *reader) path(name string) string {
	if rest, found := strings.CutPrefix(name, "~/"); found {
		return filepath.Join(r.home, rest)
	}
	require.True(r.t, filepath.IsLocal(name), "%s is outside the reader's folders", name)
	return filepath.Join(strings.TrimSpace(r.sh("pwd")), name)
}

func (r *reader) write(name, text string) {
	path := r.path(name)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r.t, os.WriteFile(path, []byte(text), 0o600))
}

// edit applies a diff that has no header. Its context must lead to exactly one place.
func (r *reader) edit(name, diff string) {
	data, err := os.ReadFile(r.path(name))
	require.NoError(r.t, err)
	before, after := sides(diff)
	text := "\n" + string(data)
	require.Equal(r.t, 1, strings.Count(text, "\n"+before), "%s must have these lines once:\n%s", name, before)
	r.write(name, strings.Replace(text, "\n"+before, "\n"+after, 1)[1:])
}

// install puts a script on the reader's PATH.
func (r *reader) install(name, script string) {
	r.write("~/.local/bin/"+name, "#!/bin/sh\n"+script+"\n")
	r.sh("chmod +x ~/.local/bin/" + name)
}
