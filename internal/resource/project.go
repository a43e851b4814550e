package resource

// ProjectKind is the kind whose objects others can be in.
const ProjectKind = "Project"

// InProject is embedded by the specs of the kinds that an admin can make for another project.
// A manifest states it beside spec, as in `project: shop`.
type InProject struct {
	// Project is nil for the project of the credentials, in resolved and in observed specs.
	Project *Ref `json:"project" ref:"Project" spec:"immutable,always,envelope" doc:"The project that it is in."`
}

// Placeable is a spec that embeds InProject.
type Placeable interface{ placement() *InProject }

func (p *InProject) placement() *InProject { return p }

// ProjectOf returns the reference to the project of a spec. It is nil if there is none, and for a spec that is not Placeable.
func ProjectOf(spec any) *Ref {
	if placeable, ok := spec.(Placeable); ok {
		return placeable.placement().Project
	}
	return nil
}

// SetProject sets the project of a spec, and reports whether the spec can have one.
func SetProject(spec any, project *Ref) bool {
	placeable, ok := spec.(Placeable)
	if ok {
		placeable.placement().Project = project
	}
	return ok
}

// TakesProject reports whether objects of the kind can be made for another project.
func (k *Kind) TakesProject() bool {
	_, ok := k.New().(Placeable)
	return ok
}

// Reacher is a Cloud whose credentials may reach into other projects.
type Reacher interface {
	// Reaching returns the same cloud, with the projects of these IDs in its listings too.
	Reaching(projects []string) Cloud
}
