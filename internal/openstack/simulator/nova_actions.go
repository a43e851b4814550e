package simulator

import "time"

// task puts a server in a task state, and runs finish later unless another task, such as a delete, has taken over.
func (c *Cloud) task(r *record, name string, delay time.Duration, finish func()) {
	r.set(object{taskState: name})
	c.after(delay, r, func() {
		if r.f[taskState] == name {
			r.set(object{taskState: nil})
			finish()
		}
	})
}

func (c *Cloud) serverAction(q *call) (int, any) {
	r := c.instance(q)
	for action, argument := range q.json() {
		if r.f["locked"] == true && action != "unlock" && !q.isAdmin() {
			reject(409, "Instance %s is locked", r.id)
		}
		move := func(verb, task, to string, from ...string) {
			needsState(r, verb, true, from...)
			c.task(r, task, c.options.ChangeTime, func() { r.set(object{"status": to}) })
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
		case "suspend":
			move(action, "suspending", "SUSPENDED", "ACTIVE")
		case "resume":
			move(action, "resuming", "ACTIVE", "SUSPENDED")
		case "shelve":
			move(action, "shelving", "SHELVED_OFFLOADED", "ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED")
		case "unshelve":
			move(action, "unshelving", "ACTIVE", "SHELVED_OFFLOADED")
		case "lock", "unlock":
			r.set(object{"locked": action == "lock"})
		case "os-resetState":
			q.needsAdmin("os_compute_api:os-admin-actions:reset_state")
			r.set(object{"status": map[bool]string{true: "ACTIVE", false: "ERROR"}[obj(argument)["state"] == "active"], taskState: nil})
		case "resize":
			c.resize(r, c.flavor(q, obj(argument)["flavorRef"], 400))
		case "confirmResize":
			c.confirmResize(r)
			return 204, nil
		case "revertResize":
			needsState(r, action, true, "VERIFY_RESIZE")
			c.task(r, "resize_reverting", c.options.ChangeTime, func() {
				setFlavor(r, obj(r.private["old flavor"]))
				r.set(object{"status": r.private["old status"]})
			})
		default:
			reject(400, "There is no such action: %s", action)
		}
		return 202, nil
	}
	panic(&refusal{status: 400, message: "Malformed request body"})
}

// setFlavor gives the server its own copy, which outlives the flavor.
func setFlavor(r *record, flavor object) {
	r.private["flavor"], r.f["flavor"] = merged(flavor), pick(flavor, "id")
}

func (c *Cloud) resize(r, flavor *record) {
	needsState(r, "resize", true, "ACTIVE", "SHUTOFF")
	old, local := obj(r.private["flavor"]), r.f["image"] != ""
	switch {
	case old["id"] == flavor.id:
		reject(400, "When resizing, instances must change flavor!")
	case local && num(flavor.f["disk"]) == 0 && num(old["disk"]) > 0:
		reject(400, "Unable to resize disk down.")
	}
	c.checkComputeQuota(r.project, 0, num(flavor.f["vcpus"])-num(old["vcpus"]), num(flavor.f["ram"])-num(old["ram"]))
	r.private["old flavor"], r.private["old status"] = old, r.f["status"]
	r.f["status"] = "RESIZE"
	c.task(r, "resize_migrating", c.options.ChangeTime, func() {
		if c.mishaps.resizes[r.str("name")] {
			r.set(object{"status": r.private["old status"]})
			return
		}
		setFlavor(r, flavor.f)
		if r.set(object{"status": "VERIFY_RESIZE"}); c.options.AutoConfirmResize {
			c.confirmResize(r)
		}
	})
}

// confirmResize leaves the status as it is for a while, with no task state to show for it, as Nova does.
func (c *Cloud) confirmResize(r *record) {
	needsState(r, "confirmResize", true, "VERIFY_RESIZE")
	if r.private["confirming"] == true {
		reject(400, "Instance has not been resized.")
	}
	r.private["confirming"] = true
	c.after(c.options.ChangeTime, r, func() {
		r.private["confirming"] = false
		if status := str(r.private["old status"]); status != "" {
			r.set(object{"status": status})
		} else { // a test patched it into this state
			r.set(object{"status": "ACTIVE"})
		}
	})
}
