package demo

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// These look into the simulator, with none of the code that the daemon reads a cloud with.

func (s *environment) all(collection string) []map[string]any { return s.cloud.Objects("", collection) }

// named returns nil if there is no such object.
func (s *environment) named(collection, name string) map[string]any {
	for _, object := range s.all(collection) {
		if object["name"] == name {
			return object
		}
	}
	return nil
}

func (s *environment) ids(collections ...string) (ids []any) {
	for _, collection := range collections {
		for _, object := range s.all(collection) {
			ids = append(ids, object["id"])
		}
	}
	return ids
}

// active reports whether the servers are exactly these, given in order, and all run.
func (s *environment) active(names ...string) bool {
	var running []string
	for _, server := range s.all("servers") {
		if server["status"] != "ACTIVE" {
			return false
		}
		running = append(running, fmt.Sprint(server["name"]))
	}
	slices.Sort(running)
	return slices.Equal(running, names)
}

// address returns a port's first address, or nothing.
func (s *environment) address(port string) string {
	var addresses []struct {
		IP string `json:"ip_address"`
	}
	data, _ := json.Marshal(s.named("ports", port)["fixed_ips"])
	if json.Unmarshal(data, &addresses) != nil || len(addresses) == 0 {
		return ""
	}
	return addresses[0].IP
}

// told reports whether each server's user data has a line that ends in the text.
func (s *environment) told(text string, servers ...string) bool {
	for _, name := range servers {
		data, err := base64.StdEncoding.DecodeString(fmt.Sprint(s.named("servers", name)["OS-EXT-SRV-ATTR:user_data"]))
		if err != nil || !strings.Contains(string(data), text+"\n") {
			return false
		}
	}
	return true
}
