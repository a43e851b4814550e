package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
)

// Doc returns one manifest. Its name is "Kind/name", spec is the inside of a YAML flow mapping, and policy, if given, too.
func Doc(name, spec string, policy ...string) string {
	kind, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("\n---\napiVersion: osgitops/v1\nkind: %s\nmetadata: {name: %q}\npolicy: {%s}\nspec: {%s}\n", kind, name, strings.Join(policy, ", "), spec)
}

// Doc2 is Doc in osgitops/v2. An expression in it needs quotes.
func Doc2(name, spec string, policy ...string) string {
	return strings.Replace(Doc(name, spec, policy...), manifest.APIVersion, manifest.APIVersion2, 1)
}

// UseSecretKey gives the host a key file with that content.
func (p *Project) UseSecretKey(content string) {
	p.T.Helper()
	p.SecretKey = secretkey.Options{File: filepath.Join(p.T.TempDir(), "secret.key"), Owner: p.Owner}
	require.NoError(p.T, os.WriteFile(p.SecretKey.File, []byte(content), 0o600))
}

// Example returns the manifests of a folder under manifests/, as one text.
func Example(name string) string {
	files, _ := filepath.Glob(filepath.Join(Root(), "manifests", name, "*.yaml"))
	var text strings.Builder
	for _, file := range files {
		data, _ := os.ReadFile(file)
		text.WriteString("\n---\n" + string(data))
	}
	return text.String()
}

// UseExample gives the project an example's templates, its age key and a secret key, and returns the example's manifests.
func (p *Project) UseExample(name string) string {
	p.T.Helper()
	p.UseSecretKey("the key of the examples")
	templates, _ := filepath.Glob(filepath.Join(Root(), "manifests", name, "*.cloud-config"))
	p.Files = map[string]string{}
	p.AgeKeyFile = filepath.Join(Root(), "manifests", name, "example.agekey")
	for _, file := range templates {
		data, err := os.ReadFile(file)
		require.NoError(p.T, err)
		p.Files[filepath.Base(file)] = string(data)
	}
	return Example(name)
}

// Load reads files of manifests, which must be valid.
func (p *Project) Load(files ...string) []*resource.Resource {
	p.T.Helper()
	return p.request(p.Guards, files...).Desired
}

// request is that of a pass for files of manifests.
func (p *Project) request(guards planner.Guards, files ...string) reconcile.Request {
	p.T.Helper()
	desired, err := p.load(files...)
	require.NoError(p.T, err)
	return reconcile.Request{Desired: desired.Resources, LeftOut: desired.LeftOut, Guards: guards}
}

// IsValid reports whether manifests can be read.
func (p *Project) IsValid(manifests string) bool {
	_, err := p.load(manifests)
	return err == nil
}

func (p *Project) load(files ...string) (*reconcile.Desired, error) {
	tree := fstest.MapFS{}
	for i, text := range files {
		tree["test"+strings.TrimPrefix(fmt.Sprint(i), "0")+".yaml"] = &fstest.MapFile{Data: []byte(text)}
	}
	for name, text := range p.Files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	clouds := compose.Clouds{Default: p.Cloud}
	for name := range p.Clouds {
		if name != "" {
			clouds.Extra = append(clouds.Extra, name)
		}
	}
	options := manifest.Options{Kinds: p.Kinds, SecretKey: secretkey.Read(p.SecretKey), AgeKeyFile: p.AgeKeyFile}
	return reconcile.Load(p.T.Context(), tree, ".", options, clouds)
}

// Plan returns what a pass would do, and writes nothing.
func (p *Project) Plan(manifests string) *planner.Plan {
	p.T.Helper()
	request := p.request(p.Guards, manifests)
	request.ReadOnly = true
	result, err := p.Pass(p.T.Context(), request)
	require.NoError(p.T, err)
	return result.Last
}

// Try runs one pass with the given approval codes, and asks nothing of its outcome.
func (p *Project) Try(manifests string, codes ...string) *reconcile.Result {
	p.T.Helper()
	guards := p.Guards
	guards.Codes = codes
	request := p.request(guards, manifests)
	request.Confirm = func(*planner.Plan) bool { return true }
	result, err := p.Pass(p.T.Context(), request)
	require.NoError(p.T, err)
	return result
}

// Apply runs one pass, which must leave everything ready and nothing to do.
func (p *Project) Apply(manifests string, codes ...string) *reconcile.Result {
	p.T.Helper()
	result := p.Try(manifests, codes...)
	require.Empty(p.T, Troubles(result.Last), "after: %s", Steps(result.Done))
	return result
}

// Approve applies manifests with the code for whatever their plan holds.
func (p *Project) Approve(manifests string) *reconcile.Result {
	p.T.Helper()
	return p.Apply(manifests, p.Plan(manifests).Approval)
}

// Idle runs a pass that must find nothing to do, and write nothing.
func (p *Project) Idle(manifests string) {
	p.T.Helper()
	before := p.Writes()
	require.Empty(p.T, Troubles(p.Try(manifests).First))
	require.Equal(p.T, before, p.Writes(), "writes")
}

// StaysUnwritten checks how a resource is left by a pass that must write nothing, even with approval.
func (p *Project) StaysUnwritten(manifests, name string, state planner.State, message string) {
	p.T.Helper()
	before := p.Writes()
	status := p.StatusOf(p.Try(manifests, p.Plan(manifests).Approval).Last, name)
	assert.Equal(p.T, state, status.State, status.Message)
	assert.Contains(p.T, status.Message, message)
	assert.Equal(p.T, before, p.Writes(), "writes")
}

// Destroy deletes all that the owner has, as the command does, and must leave nothing of it.
func (p *Project) Destroy() {
	p.T.Helper()
	guards := p.Guards
	guards.ApproveAll = true
	result, err := p.Pass(p.T.Context(), reconcile.Request{Guards: guards, Confirm: func(*planner.Plan) bool { return true }})
	require.NoError(p.T, err)
	require.Empty(p.T, Troubles(result.Last))
}

// Steps gives steps as sorted lines such as "create Network/web".
func Steps(steps []*planner.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, fmt.Sprintf("%s %s", step.Action, step.Key))
	}
	slices.Sort(lines)
	return lines
}

// Troubles gives a line for all that is not ready in a plan, such as "Server/db held: ...".
func Troubles(plan *planner.Plan) (lines []string) {
	for _, err := range plan.Errors {
		lines = append(lines, err.Error())
	}
	for _, s := range plan.Statuses {
		if s.State != planner.Ready {
			lines = append(lines, fmt.Sprintf("%s %s: %s", s.Key, s.State, s.Message))
		}
	}
	return lines
}

// StatusOf returns how the resource named "Kind/name" stands in a plan, which must have it.
func (p *Project) StatusOf(plan *planner.Plan, name string) *planner.ResourceStatus {
	p.T.Helper()
	i := slices.IndexFunc(plan.Statuses, func(s *planner.ResourceStatus) bool { return s.Key.String() == name })
	require.NotEqual(p.T, -1, i, "the plan has no %s", name)
	return plan.Statuses[i]
}

// ID returns the cloud's ID of the resource named "Kind/name" at the end of a pass.
func (p *Project) ID(result *reconcile.Result, name string) string {
	p.T.Helper()
	s := p.StatusOf(result.Last, name)
	require.NotNil(p.T, s.Object, "%s has no object: %s", name, s.Message)
	return s.Object.ID
}

// Eventually waits until the cloud has caught up with something that was done by hand.
func (p *Project) Eventually(what string, done func() bool) {
	p.T.Helper()
	p.polling = true
	defer func() { p.polling = false }()
	tick := p.Executor.WithDefaults().Tick
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * tick) {
		require.True(p.T, time.Now().Before(end), "gave up waiting until %s", what)
	}
}
