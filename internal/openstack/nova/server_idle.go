package nova

import "github.com/osgitops/osgitops/internal/resource"

// remedy says how a server that does not run comes to run again. It is empty for one that runs.
func (s *Server) remedy(have *resource.Object) resource.Remedy {
	state, _ := have.Outputs["state"].(string)
	if state == "SHUTOFF" && s.PowerState == "" {
		return resource.Remedy{
			Field:  "powerState",
			Advice: "nothing starts it by itself: set powerState: running to keep it running, or powerState: stopped if it is meant to be off",
		}
	}
	verb := map[string]string{
		"PAUSED": "unpause", "SUSPENDED": "resume", "SHELVED": "unshelve", "SHELVED_OFFLOADED": "unshelve", "RESCUE": "unrescue",
	}[state]
	if verb == "" {
		return resource.Remedy{}
	}
	return resource.Remedy{Advice: "it stays so until someone runs `openstack server " + verb + " " + have.ID + "`"}
}
