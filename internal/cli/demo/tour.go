package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
)

//go:embed manifests
var manifests embed.FS

// waitTimeout is how long the tour waits for anything, on a host that is very busy.
const waitTimeout = time.Minute

func (s *environment) pushManifests() (id string, err error) {
	err = fs.WalkDir(manifests, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.remote.files[path.Base(name)], err = manifests.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return s.remote.commit(mainBranch, "Add the shop")
}

func (s *environment) tour(ctx context.Context, first string) error {
	s.print("", bold, "osgitops keeps an OpenStack project as a Git repository says.")
	s.print("", plain, "Here it runs against a simulated cloud and a temporary repository. Each ● is a commit that it")
	s.print("", plain, "made on the status branch, and each ✓ was checked in the cloud itself.")
	if err := s.build(ctx, first); err != nil {
		return err
	}
	for _, chapter := range []func(context.Context) error{s.drift, s.review, s.flow, s.prune, s.history} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	s.blank()
	return nil
}

func (s *environment) build(ctx context.Context, commit string) error {
	s.chapter(ctx, "A push builds a small estate")
	s.command("cat db.yaml    # one of %d files", len(s.remote.files))
	s.quote(string(s.remote.files["db.yaml"]))
	s.command("git push")
	if err := s.show(ctx, "Apply "+report.Short(commit)); err != nil {
		return err
	}
	addresses := s.all("floatingips")
	balancer := s.named("loadbalancers", "shop")
	address := ""
	if len(addresses) == 1 && addresses[0]["port_id"] == balancer["vip_port_id"] {
		address = fmt.Sprint(addresses[0]["floating_ip_address"])
	}
	return errors.Join(
		s.verify(s.active("cache", "db", "web-0", "web-1"), "the servers cache, db, web-0 and web-1 are active"),
		s.verify(address != "" && len(s.all("members")) == 2, "the load balancer has two members, and the floating IP %s", address),
	)
}

func (s *environment) drift(ctx context.Context) error {
	s.chapter(ctx, "Someone opens SSH to the world by hand")
	before := s.ids("security_group_rules")
	s.command("openstack security group rule create web --protocol tcp --dst-port 22")
	status, reply := s.cloud.Do(owner, simulator.Network, http.MethodPost, "/security-group-rules", map[string]any{"security_group_rule": map[string]any{
		"security_group_id": s.named("security_groups", "web")["id"], "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22,
	}})
	if status != http.StatusCreated {
		return fmt.Errorf("the simulator refused the rule: %v", reply)
	}
	if err := s.show(ctx, "Correct drift in SecurityGroup/web"); err != nil {
		return err
	}
	return s.verify(slices.Equal(before, s.ids("security_group_rules")), "that rule is gone, and the others are as they were")
}

func (s *environment) review(ctx context.Context) error {
	s.chapter(ctx, "A change that would erase a disk waits for a person")
	old := s.named("servers", "db")["id"]
	disks := s.ids("volumes")
	ports := s.ids("ports")
	writes := s.writes.Load()
	s.remote.files["db.yaml"] = bytes.Replace(s.remote.files["db.yaml"], []byte("debian-12"), []byte("ubuntu-24.04"), 1)
	s.command("git push origin ubuntu    # a branch that changes the image of db")
	commit, err := s.remote.commit("ubuntu", "Move the database to Ubuntu")
	if err != nil {
		return err
	}
	var preview []string
	if err := s.await(ctx, "a preview with an approval code", func() bool {
		preview = regexp.MustCompile("(?s)```diff\n(.*?)```.*(Osgitops-Approve: \\w+)").FindStringSubmatch(s.remote.published()["plans/ubuntu.md"])
		return preview != nil
	}); err != nil {
		return err
	}
	steps, trailer := preview[1], preview[2]
	s.say("The status branch gets a preview to review, in plans/ubuntu.md:")
	s.quote(steps + trailer)

	s.command("git merge ubuntu && git push")
	if err := errors.Join(s.remote.push(mainBranch), s.show(ctx, "Hold "+report.Short(commit))); err != nil {
		return err
	}
	if err := s.verify(s.writes.Load() == writes && s.named("servers", "db")["id"] == old, "nothing has been written to the cloud"); err != nil {
		return err
	}

	s.blank()
	s.command("git commit --allow-empty -m 'Approve it' -m '%s' && git push", trailer)
	if err := s.pushAndShow(ctx, "Approve it\n\n"+trailer); err != nil {
		return err
	}
	db := s.named("servers", "db")
	has := func(object any, id any) bool {
		return id != nil && strings.Contains(fmt.Sprint(object), fmt.Sprint(id))
	}
	return errors.Join(
		s.verify(db["id"] != old && db["status"] == "ACTIVE" && has(db["image"], s.named("images", "ubuntu-24.04")["id"]), "db is a new server, running Ubuntu"),
		s.verify(slices.Equal(disks, s.ids("volumes")) && has(s.named("volumes", "db-data")["attachments"], db["id"]) &&
			slices.Equal(ports, s.ids("ports")) && s.named("ports", "db-0")["device_id"] == db["id"], "it has the same data volume and the same port"),
	)
}

func (s *environment) flow(ctx context.Context) error {
	const address = "10.20.0.200"
	s.chapter(ctx, "A value flows from one resource to others")
	s.command("grep -F '${{' web.yaml    # in the web machines' user data, and in an Output")
	for line := range strings.Lines(string(s.remote.files["web.yaml"])) {
		if strings.Contains(line, "${{") {
			s.quote(strings.TrimSpace(line))
		}
	}
	chosen := s.address("db-0")
	if err := s.verify(s.told("DB_HOST="+chosen, "web-0", "web-1"), "both web servers were given %s, which the cloud chose for db", chosen); err != nil {
		return err
	}

	s.blank()
	db := s.named("servers", "db")["id"]
	pinned := "  ports: [{addresses: [{ip: " + address + "}]}]"
	s.command("echo '%s' >> db.yaml && git commit -am 'Move the database' && git push", pinned)
	s.remote.files["db.yaml"] = append(s.remote.files["db.yaml"], pinned+"\n"...)
	if err := s.pushAndShow(ctx, "Move the database"); err != nil {
		return err
	}
	// On a busy host, the roll takes more than one pass.
	if err := s.await(ctx, "the end of the roll", func() bool {
		return s.told("DB_HOST="+address, "web-0", "web-1") && s.active("cache", "db", "web-0", "web-1") && len(s.all("members")) == 2
	}); err != nil {
		return err
	}
	return s.verify(s.address("db-0") == address && s.named("servers", "db")["id"] == db, "the group has rolled onto %s, and db is the same server", address)
}

func (s *environment) prune(ctx context.Context) error {
	s.chapter(ctx, "Removing a file removes what it made")
	collections := []string{"servers", "ports", "volumes", "networks", "subnets", "routers", "security_groups", "floatingips", "loadbalancers"}
	want := slices.DeleteFunc(s.ids(collections...), func(id any) bool {
		return id == s.named("servers", "cache")["id"] || id == s.named("ports", "cache-0")["id"]
	})
	s.command("git rm cache.yaml && git commit -m 'Retire the cache' && git push")
	delete(s.remote.files, "cache.yaml")
	if err := s.pushAndShow(ctx, "Retire the cache"); err != nil {
		return err
	}
	return s.verify(s.active("db", "web-0", "web-1") && slices.Equal(want, s.ids(collections...)), "that server and its port are gone, and nothing else is")
}

func (s *environment) history(ctx context.Context) error {
	s.chapter(ctx, "The status branch is the history of the cloud")
	commits := s.remote.history()
	writes := s.writes.Load()
	passes := s.passes.Load()
	s.command("git log --oneline origin/%s", s.remote.statusBranch)
	for _, c := range slices.Backward(commits) {
		subject, _, _ := strings.Cut(c.Message, "\n")
		s.quote(report.Short(c.Hash.String()) + " " + subject)
	}
	files := s.remote.published()
	s.command("git ls-tree -r --name-only origin/%s", s.remote.statusBranch)
	s.quote(strings.Join(slices.Sorted(maps.Keys(files)), "\n"))
	s.command("git show origin/%s:README.md    # above the graph", s.remote.statusBranch)
	top, _, _ := strings.Cut(files["README.md"], "\n\n## What needs what")
	s.quote(regexp.MustCompile(`\[([^]]*)\]\([^)]*\)`).ReplaceAllString(top, "$1"))
	s.blank()
	if err := s.await(ctx, "two more passes", func() bool { return s.passes.Load() >= passes+2 }); err != nil {
		return err
	}
	return s.verify(s.writes.Load() == writes && len(s.remote.history()) == len(commits), "two more passes wrote nothing, to the cloud or to Git")
}

func (s *environment) pushAndShow(ctx context.Context, message string) error {
	commit, err := s.remote.commit(mainBranch, message)
	if err != nil {
		return err
	}
	return s.show(ctx, "Apply "+report.Short(commit))
}

// show waits for the commit of the status branch whose subject begins so, and prints it.
func (s *environment) show(ctx context.Context, subject string) error {
	return s.await(ctx, fmt.Sprintf("the commit %q", subject), func() bool {
		message, _ := s.remote.next()
		found := strings.HasPrefix(message, subject)
		if found {
			s.commit(message)
		}
		return found
	})
}

func (s *environment) await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, waitTimeout, errors.New("it did not come"))
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}
