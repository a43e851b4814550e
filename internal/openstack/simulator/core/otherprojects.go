package core

// ListedProject is the project whose objects a listing of Nova, Cinder or Manila shows. Only an admin can ask for another's.
func (q *Call) ListedProject() string {
	if q.IsAdmin() && q.Query.Has("all_tenants") && q.Query.Has("project_id") {
		return q.Query.Get("project_id")
	}
	return q.Caller.ID
}
