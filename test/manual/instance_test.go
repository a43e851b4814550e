package manual

import (
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

type object = map[string]any

// setUpInstance gives the reader what the how-to pages assume: the instance prod, and a shell in a clone of its repository.
// The instance's folders are ~/etc and ~/state, in place of those below /etc and /var/lib. Its daemon is not started.
func (r *reader) setUpInstance(owner string) {
	r.write("~/etc/prod.yaml", fmt.Sprintf(
		"owner: %s\nrepo: %s/cloud.git\nsecret-key-file: secret-key\ninterval: 1h\ngit-interval: 1h\n", owner, r.home))
	r.write("~/etc/prod/secret-key", "a key that only this test uses\n")
	r.sh(`cp "$OS_CLIENT_CONFIG_FILE" ~/etc/prod/clouds.yaml
		export OSGITOPS_INSTANCE=prod OSGITOPS_CONFIG=~/etc/prod.yaml CREDENTIALS_DIRECTORY=~/etc/prod STATE_DIRECTORY=~/state
		git init --bare --initial-branch main ~/cloud.git
		git init --initial-branch main ~/cloud
		cd ~/cloud
		git remote add origin ~/cloud.git`)
	r.meanwhile["the daemon has applied it"] = r.deploy
}

// deploy pushes the files that the page has written so far, and has a new daemon apply them.
func (r *reader) deploy() {
	r.sh("git add . && git commit --message Begin && git push --set-upstream origin main")
	r.startDaemon()
	r.sh("osgitops sync")
	if r.Sim == nil {
		r.t.Cleanup(func() { r.sh("kill $daemon && wait $daemon; osgitops destroy --yes") })
	}
}

// startDaemon returns when the daemon takes commands. The shell's $daemon is its process ID.
func (r *reader) startDaemon() {
	r.sh("mkdir -p ~/state; : > ~/daemon.log; osgitops run > ~/daemon.log 2>&1 & daemon=$!")
	for {
		if _, status := r.shell.run("grep -q msg=pass ~/daemon.log"); status == 0 {
			return
		}
		_, status := r.shell.run("kill -0 $daemon")
		require.Zero(r.t, status, r.sh("cat ~/daemon.log"))
		time.Sleep(50 * time.Millisecond)
	}
}

// makePrivateSubnet makes the subnet that the pages look up, under another owner.
func (r *reader) makePrivateSubnet() {
	r.Apply(rig.Doc("Network/private", "") + rig.Doc("Subnet/private", "network: private, cidr: 10.0.0.0/24"))
}

// byName returns the objects of a collection, such as Nova's "servers/detail", which the reply lists under key.
// It leaves out deleted servers, which a busy Nova still lists for a few seconds.
func (r *reader) byName(service client.Service, collection, key string) map[string]object {
	r.t.Helper()
	found := map[string]object{}
	for _, item := range r.ByHand(service, http.MethodGet, collection, nil)[key].([]any) {
		if item.(object)["status"] == "DELETED" {
			continue
		}
		name := item.(object)["name"].(string)
		require.NotContains(r.t, found, name, "two of the %s have one name", key)
		found[name] = item.(object)
	}
	return found
}

func (r *reader) servers() map[string]object {
	return r.byName(client.Compute, "servers/detail", "servers")
}

func (r *reader) volumes() map[string]object {
	return r.byName(client.Volume, "volumes/detail", "volumes")
}

func (r *reader) imageID(name string) any {
	return r.byName(client.Image, "images?name="+name, "images")[name]["id"]
}

// certificate returns the name in Barbican of the certificate that a listener serves.
func (r *reader) certificate(listener object) any {
	return r.ByHand(client.KeyManager, http.MethodGet, "secrets/"+path.Base(listener["default_tls_container_ref"].(string)), nil)["name"]
}

// each returns one field of each object, under the object's name.
func each(objects map[string]object, field string) object {
	values := object{}
	for name, o := range objects {
		values[name] = o[field]
	}
	return values
}
