package export

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// fault is why a manifest cannot be written as it is.
type fault struct {
	key resource.Key
	// within names the part that it is about, if that is known, and all that this is a part of.
	within []resource.Key
	// fields would each help if they were ignored; the first loses least.
	fields []string
	// invalid says that the field's value cannot be written at all.
	invalid bool
	why     string
}

// refusal is the error of an export that cannot get rid of the fault.
func (f fault) refusal() error {
	return fmt.Errorf("nothing was written, as applying it would not leave %s as it is: %s", f.key, f.why)
}

// converge returns manifests whose plan changes nothing but markers. Each attempt gives up something, so they end.
func (p *project) converge(ctx context.Context) (*drafts, error) {
	for {
		d := p.draft(false)
		faults, err := d.try(ctx)
		if err != nil || len(faults) == 0 {
			return d, err
		}
		mended := map[*draft]bool{}
		for _, f := range faults {
			if m := d.byKey[f.key]; m != nil && m.object != nil && !mended[m] && !p.leftOut[m.object] {
				mended[m] = true
				p.giveUp(m, f)
			}
		}
		if len(mended) == 0 {
			return nil, faults[0].refusal()
		}
	}
}

// giveUp ignores one more field of a manifest, or else leaves its object out.
func (p *project) giveUp(m *draft, f fault) {
	for _, name := range f.fields {
		field := p.kinds.Kind(m.Key.Kind).Field(name)
		withValue, ignored := p.ignored[m.object][name]
		switch {
		case field == nil || field.Internal || ignored && (!f.invalid || !withValue):
		case !f.invalid && slices.Contains(m.Policy.IgnoreFields, name):
		case f.invalid && (field.Required || field.Format == "description"): // the marker needs its room either way
		default:
			if p.ignored[m.object] == nil {
				p.ignored[m.object] = map[string]bool{}
			}
			p.ignored[m.object][name] = !f.invalid
			p.notes = append(p.notes, note{object: m.object, text: ignoring(name, f.why)})
			return
		}
	}
	p.leaveOut(m.object, f.why)
}

// load reads files as any other command would. The position of a problem with a field is that field's path.
func (p *project) load(ctx context.Context, files map[string][]byte) ([]*resource.Resource, resource.Problems) {
	folder := fstest.MapFS{}
	for name, text := range files {
		folder[name] = &fstest.MapFile{Data: text}
	}
	manifests, problems := manifest.Load(ctx, folder, ".", manifest.Options{Kinds: p.kinds})
	for _, m := range manifests {
		m.Locate = func(path string) resource.Position { return resource.Position{File: path} }
	}
	resources, more := compose.Expand(manifests, compose.Clouds{})
	errs, _ := append(problems, more...).Split()
	return resources, errs
}

// try loads and plans the manifests, and returns all that would keep them from adopting their objects unchanged.
func (d *drafts) try(ctx context.Context) (faults []fault, err error) {
	invalid := func(key resource.Key, path, why string) {
		faults = append(faults, fault{key: key, fields: []string{path[:strings.IndexAny(path+".", ".[")]}, invalid: true, why: why})
	}
	for _, m := range d.manifests { // the reader finds these too, but tells their lines and not their fields
		for _, e := range resource.Check(resource.Clone(m.Spec)) {
			invalid(m.Key, e.Path, e.Message)
		}
	}
	files, err := d.files()
	if err != nil {
		return nil, err
	}
	desired, problems := d.load(ctx, files)
	for _, problem := range problems {
		invalid(problem.Key, strings.TrimPrefix(problem.Position.File, "spec."), problem.Message)
	}
	if len(faults) > 0 {
		return faults, ctx.Err()
	}

	plan := planner.Compute(planner.Input{
		Kinds: d.kinds, Owner: d.owner, Desired: desired, Snapshot: d.snapshot, Guards: planner.Guards{Drift: resource.DriftCorrect}, Now: time.Now(),
	})
	for _, s := range plan.Statuses {
		if !s.Removed && (s.Reason == planner.ReasonInvalid || s.Reason == planner.ReasonNotFound) {
			within := append(slices.Clone(s.Path), s.Key)
			faults = append(faults, fault{key: within[0], within: within, fields: []string{s.Field}, why: s.Message})
		}
	}
	for _, step := range slices.Concat(plan.Steps, plan.Later, plan.Held) {
		if step.Part || len(step.Changes) > 0 || step.Action != planner.Adopt && step.Action != planner.Update {
			faults = append(faults, faultOf(step))
		}
	}
	return faults, errors.Join(plan.Errors...)
}

func faultOf(step *planner.Step) fault {
	within := append(slices.Clone(step.Path), step.Key)
	f := fault{key: within[0], within: within, why: fmt.Sprintf("apply would %s it", step.Action)}
	if step.Part {
		f.why = fmt.Sprintf("apply would %s the %s", step.Action, step.Summary)
	}
	if step.Action != planner.Create {
		for _, change := range step.Changes {
			f.fields = append(f.fields, change.Field)
		}
	}
	if len(f.fields) > 0 {
		f.why += " (" + strings.Join(f.fields, ", ") + ")"
	}
	if step.Part { // ignoring a balancer's own adminStateUp would not spare a listener that is off
		f.fields = slices.DeleteFunc(f.fields, func(name string) bool { return name == "adminStateUp" })
	}
	f.fields = append(f.fields, step.Field)
	return f
}
