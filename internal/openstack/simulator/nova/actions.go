package nova

import (
	"cmp"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// task puts a server in a task state, and runs finish later unless another task, such as a delete, has taken over.
func (s *Service) task(r *core.Record, name string, delay time.Duration, finish func()) {
	r.Set(object{taskState: name})
	s.After(delay, r, func() {
		if r.Fields[taskState] == name {
			r.Set(object{taskState: nil})
			finish()
		}
	})
}

func (s *Service) serverAction(q *core.Call) (int, any) {
	r := s.instance(q)
	needsUnlocked(q, r)
	for action, argument := range q.JSON() {
		move := func(verb, task, to string, from ...string) {
			needsState(r, verb, true, from...)
			s.task(r, task, s.Options.ChangeTime, func() { r.Set(object{"status": to}) })
		}
		switch action {
		case "os-start":
			move("start", "powering-on", "ACTIVE", "SHUTOFF")
		case "os-stop":
			move("stop", "powering-off", "SHUTOFF", "ACTIVE", "ERROR")
		case "pause":
			move(action, "pausing", "PAUSED", "ACTIVE")
		case "unpause":
			move(action, "unpausing", "ACTIVE", "PAUSED")
		case "shelve":
			move(action, "shelving", "SHELVED_OFFLOADED", "ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED")
		case "rebuild":
			s.rebuild(q, r)
			return 202, object{"server": s.serverView(r, q.Minor, q.IsAdmin())}
		case "reboot":
			move(action, "rebooting_hard", "ACTIVE", "ACTIVE", "SHUTOFF", "ERROR")
		case "resize":
			s.resize(r, s.flavor(q, attr.Obj(argument)["flavorRef"], 400))
			recordAction(q, r, action)
		case "migrate":
			q.NeedsAdmin("os_compute_api:os-migrate-server:migrate")
			needsState(r, action, true, "ACTIVE", "SHUTOFF")
			s.migrate(r, attr.Obj(r.Hidden["flavor"]))
			recordAction(q, r, action)
		case "confirmResize":
			s.confirmResize(r)
			recordAction(q, r, action)
			return 204, nil
		case "restore":
			move(action, "restoring", "ACTIVE", softDeleted)
		case "forceDelete":
			if s.Has(ForbidsForceDelete) {
				q.NeedsAdmin("os_compute_api:os-deferred-delete:force")
			}
			s.deleteServer(r)
		default:
			core.Reject(400, "There is no such action: %s", action)
		}
		return 202, nil
	}
	panic(&core.Refusal{Status: 400, Message: "Malformed request body"})
}

// recordAction adds to the server's history, which has the newest first. Only the actions of a migration are simulated there.
func recordAction(q *core.Call, r *core.Record, action string) {
	entry := object{
		"action": action, "instance_uuid": r.ID, "user_id": q.Caller.UserID, "project_id": q.Caller.ID,
		"start_time": attr.Now(attr.BareMicros), "message": nil,
	}
	r.Hidden["actions"] = append([]any{entry}, attr.List(r.Hidden["actions"])...)
}

// setFlavor gives the server its own copy, which outlives the flavor.
func setFlavor(r *core.Record, flavor object) {
	r.Hidden["flavor"], r.Fields["flavor"] = attr.Merged(flavor), attr.Pick(flavor, "id")
}

func (s *Service) resize(r, flavor *core.Record) {
	needsState(r, "resize", true, "ACTIVE", "SHUTOFF")
	old, local := attr.Obj(r.Hidden["flavor"]), r.Fields["image"] != ""
	switch {
	case old["id"] == flavor.ID:
		core.Reject(400, "When resizing, instances must change flavor!")
	case local && attr.Int(flavor.Fields["disk"]) == 0 && attr.Int(old["disk"]) > 0:
		core.Reject(400, "Unable to resize disk down.")
	}
	s.checkComputeQuota(r.Project, "cores", attr.Int(flavor.Fields["vcpus"])-attr.Int(old["vcpus"]))
	s.checkComputeQuota(r.Project, "ram", attr.Int(flavor.Fields["ram"])-attr.Int(old["ram"]))
	s.migrate(r, flavor.Fields)
}

// migrate is what a resize and a cold migration have in common. Both end in VERIFY_RESIZE.
func (s *Service) migrate(r *core.Record, flavor object) {
	r.Hidden["old status"] = r.Fields["status"]
	r.Fields["status"] = "RESIZE"
	s.task(r, "resize_migrating", s.Options.ChangeTime, func() {
		if slices.Contains(s.Faults.resizes, r.Str("name")) {
			r.Set(object{"status": r.Hidden["old status"]})
			return
		}
		setFlavor(r, flavor)
		r.Set(object{"status": "VERIFY_RESIZE", "OS-SRV-USG:launched_at": attr.Now(attr.BareMicros)})
		if s.Options.AutoConfirmResize {
			s.confirmResize(r)
		}
	})
}

// confirmResize leaves the status as it is for a while, with no task state to show for it, as Nova does.
func (s *Service) confirmResize(r *core.Record) {
	needsState(r, "confirmResize", true, "VERIFY_RESIZE")
	if r.Hidden["confirming"] == true {
		core.Reject(400, "Instance has not been resized.")
	}
	r.Hidden["confirming"] = true
	s.After(s.Options.ChangeTime, r, func() {
		r.Hidden["confirming"] = false
		r.Set(object{"status": cmp.Or(attr.Str(r.Hidden["old status"]), "ACTIVE")}) // it has none if a test patched it into this state
	})
}
