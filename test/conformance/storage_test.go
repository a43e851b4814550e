package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var backups = collection{client.Volume, "backups", "backup"}

var _ = addRows(func() []row {
	original := rig.Doc("Volume/original", "size: 1")
	return []row{{
		kind: "VolumeSnapshot", context: original, spec: fields{"volume": "original", "metadata": "{a.json: b, why: upgrade}"},
		check: snapshots.has(fields{"status": "available", "size": "1", "metadata/why": "upgrade"}),
		changes: []change{{
			set:   fields{"name": "'before 2.0'", "description": "kept", "metadata": "{why: audit}"},
			check: snapshots.has(fields{"name": "before 2.0", "description": "kept", "metadata/why": "audit", "metadata/a.json": absent}),
		}},
		drift: func(p *rig.Project, id string) {
			p.ByHand(client.Volume, http.MethodPut, "snapshots/"+id, attrs{"snapshot": attrs{"description": "by hand"}})
		},
	}, {
		kind: "Volume", title: "from another", context: original + rig.Doc("VolumeSnapshot/first", "volume: original"),
		spec: fields{"size": "2", "snapshot": "first"},
		check: func(p *rig.Project, id string) {
			assert.Equal(p.T, "first", snapshots.at(p, volumes.at(p, id, "snapshot_id"), "name"))
		},
		changes: []change{
			{set: fields{"snapshot": ""}},
			{set: fields{"sourceVolume": "original"}, replaces: true, check: func(p *rig.Project, id string) {
				assert.Equal(p.T, "original", volumes.at(p, volumes.at(p, id, "source_volid"), "name"))
			}},
		},
	}, {
		kind: "Volume", title: "from a backup", spec: fields{"size": "1", "backup": "weekly"},
		prepare: func(p *rig.Project) string {
			volume := p.Make(client.Volume, "volumes", "volume", attrs{"name": "theirs", "size": 1, "metadata": attrs{"use": "live"}})
			volumes.await(p, volume, "available")
			backUp(p, volume, "weekly")
			return ""
		},
		check: func(p *rig.Project, id string) {
			assert.Equal(p.T, "weekly", backups.at(p, volumes.at(p, id, "metadata/src_backup_id"), "name"))
		},
		changes: []change{{set: fields{"backup": ""}}},
	}, {
		kind: "Volume", title: "retyped", admin: true, context: rig.Doc("VolumeType/NAME", ""), spec: fields{"size": "1"},
		changes: []change{{set: fields{"volumeType": "NAME", "retype": "in-place", "size": "2"}, check: func(p *rig.Project, id string) {
			volumes.has(fields{"volume_type": p.Name, "size": "2"})(p, id)
		}}},
		noAdoption: "the other rows of volumes have it",
	}, {
		kind: "Server", title: "with named devices",
		context: original + rig.Doc("Volume/next", "size: 1") + rig.Doc("Volume/disk", "size: 5, image: debian-12"),
		spec: fields{
			"flavor": "m1.tiny", "bootVolume": "disk", "bootVolumeTag": "system",
			"volumes": "[original]", "volumeDevices": "[{volume: original, device: /dev/sdf}]",
		},
		check: func(p *rig.Project, id string) {
			attachments := p.ByHand(client.Compute, http.MethodGet, "servers/"+id+"/os-volume_attachments", nil)["volumeAttachments"]
			assert.ElementsMatch(p.T, []string{"/dev/sda", "/dev/sdf"}, column(attachments, "device"))
			assert.Contains(p.T, column(attachments, "tag"), "system")
		},
		changes:    []change{{set: fields{"volumes": "[next]", "volumeDevices": "[{volume: next, device: /dev/sdf}]"}, check: hasAttached("disk", "next")}},
		noAdoption: "the other rows of servers have it",
	}}
})

// database is a machine with those entries in its volumes.
func database(entries string) string {
	return portsNamed() + rig.Doc2("Machine/db", "flavor: m1.tiny, image: debian-12, network: net, volumes: ["+entries+"]")
}

const (
	dataEntry     = "{name: data, size: 1}"
	setAsideEntry = "{name: data, size: 1, attached: false}"
)

var beforeUpgrade = rig.Doc2("VolumeSnapshot/before-upgrade", "volume: db-data")

func TestADatabaseVolumeIsRestoredFromASnapshotByACommit(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	first := p.Apply(database(dataEntry))
	server, old := p.ID(first, "Server/db"), p.ID(first, "Volume/db-data")
	snapshot := p.ID(p.Apply(database(dataEntry)+beforeUpgrade), "VolumeSnapshot/before-upgrade")

	restore := database(setAsideEntry+", {name: restored, size: 1, snapshot: before-upgrade}") + beforeUpgrade
	done := p.Apply(restore)
	restored := p.ID(done, "Volume/db-restored")
	assert.Equal(t, server, p.ID(done, "Server/db"))
	assert.Equal(t, []string{"db-0", "db-restored"}, attached(p, server))
	assert.Equal(t, snapshot, volumes.at(p, restored, "snapshot_id"))
	assert.Equal(t, "available", volumes.at(p, old, "status"))
	p.LoseState()
	p.Idle(restore)

	t.Log("a revert attaches the old volume again, and holds the deletion of the restored one")
	reverted := p.Try(database(dataEntry) + beforeUpgrade)
	assert.Contains(t, rig.Steps(reverted.Last.Held), "delete Volume/db-restored")
	assert.Contains(t, attached(p, server), "db-data")
	p.Apply(restore)

	t.Log("the snapshot and the old volume go only with approval, and the restored volume stays")
	tidied := database("{name: restored, size: 1}")
	assert.Equal(t, []string{"delete Volume/db-data", "delete VolumeSnapshot/before-upgrade"}, rig.Steps(p.Try(tidied).Last.Held))
	assert.Equal(t, restored, p.ID(p.Approve(tidied), "Volume/db-restored"))
	assert.Equal(t, []string{"db-0", "db-restored"}, attached(p, server))
	p.LoseState()
	p.Idle(tidied)
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestTheOldVolumeStaysAttachedUntilTheRestoredOneIsThere(t *testing.T) {
	t.Parallel()
	restore := func(size string) string {
		return database("{name: data, size: 2, attached: false}, {name: restored, size: "+size+", snapshot: before-upgrade}") + beforeUpgrade
	}
	p := rig.Simulated(t)
	server := p.ID(p.Apply(database("{name: data, size: 2}")+beforeUpgrade), "Server/db")

	p.Try(restore("1"))
	assert.Equal(t, []string{"db-0", "db-data"}, attached(p, server), "with a size that is too small")
	p.Sim.SetQuota(p.Name, "volumes", 1)
	p.Try(restore("2"))
	assert.Equal(t, []string{"db-0", "db-data"}, attached(p, server), "with no quota")
	p.Sim.SetQuota(p.Name, "volumes", 2)
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/volumes") {
			return &simulator.Reply{Status: http.StatusBadRequest}
		}
		return serve()
	})
	p.Try(restore("2"))
	assert.Equal(t, []string{"db-0", "db-data"}, attached(p, server), "with a create that is refused")
	p.Sim.SetHook(nil)
	p.Apply(restore("2"))
	assert.Equal(t, []string{"db-0", "db-restored"}, attached(p, server))
}

func TestASnapshotIsOfTheOldVolumeIfTheSameCommitWouldReplaceThat(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	machine := func(image string) string {
		return portsNamed() + rig.Doc2("Machine/db", "flavor: m1.tiny, network: net, rootVolume: {size: 5}, image: "+image, "replace: allow")
	}
	first := p.Apply(machine("debian-12"))
	upgraded := p.Try(machine("ubuntu-24.04") + rig.Doc2("VolumeSnapshot/before-upgrade", "volume: db-root"))
	assert.Equal(t, p.ID(first, "Volume/db-root"), snapshots.at(p, p.ID(upgraded, "VolumeSnapshot/before-upgrade"), "volume_id"))
	assert.Equal(t, p.ID(first, "Server/db"), p.ID(upgraded, "Server/db"))
	assert.Contains(t, p.StatusOf(upgraded.Last, "Volume/db-root").Message, "before-upgrade")
}

func TestAMachineAttachesVolumesThatAreNotItsOwn(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	theirs := p.Make(client.Volume, "volumes", "volume", attrs{"name": "theirs", "size": 1})
	volumes.await(p, theirs, "available")
	declared := rig.Doc2("Volume/declared", "size: 1")
	text := declared + database("{volume: declared}, {volume: {existing: theirs}}")
	assert.Equal(t, []string{"db-0", "declared", "theirs"}, attached(p, p.ID(p.Apply(text), "Server/db")))
	p.LoseState()
	p.Idle(text)
	p.Approve(declared)
	assert.Equal(t, []string{"volumes declared", "volumes theirs"}, p.Census())
}

func TestASnapshotIsTakenBeforeTheSameCommitReplacesItsServer(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	server := p.ID(p.Apply(database(dataEntry)), "Server/db")
	upgrade := strings.Replace(database(dataEntry), "debian-12", "ubuntu-24.04", 1) + beforeUpgrade
	p.Sim.SetQuota(p.Name, "snapshots", 0)
	assert.Equal(t, server, p.ID(p.Try(upgrade, p.Plan(upgrade).Approval), "Server/db"))
	p.Sim.SetQuota(p.Name, "snapshots", 1)
	assert.NotEqual(t, server, p.ID(p.Approve(upgrade), "Server/db"))
}

func TestASnapshotIsNeverRetakenForAChangeToItsVolume(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	snapshotOf := func(volume string) string { return rig.Doc("VolumeSnapshot/kept", "volume: "+volume, "replace: allow") }
	data, other := rig.Doc("Volume/data", "size: 1"), rig.Doc("Volume/other", "size: 1")
	id := p.ID(p.Apply(data+other+snapshotOf("data")), "VolumeSnapshot/kept")

	replaced := rig.Doc("Volume/data", "size: 5, image: debian-12", "replace: allow")
	p.StaysUnwritten(replaced+other+snapshotOf("data"), "Volume/data", planner.Waiting, "kept")
	p.StaysUnwritten(data+other+snapshotOf("other"), "VolumeSnapshot/kept", planner.Failed, "the volume of a volume snapshot cannot change")
	assert.Equal(t, id, p.ID(p.Apply(rig.Doc("Volume/renamed", "size: 1", "renamedFrom: data")+other+snapshotOf("renamed")), "VolumeSnapshot/kept"))

	carelessly := rig.Doc("Volume/again", "size: 1") + other + snapshotOf("again")
	result := p.Try(carelessly, p.Plan(carelessly).Approval)
	assert.Equal(t, id, p.ID(result, "VolumeSnapshot/kept"))
	assert.Contains(t, p.Census(), "volumes renamed")
}

func TestARestoredVolumeOutlivesASnapshotThatIsDeletedByHand(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	data := rig.Doc("Volume/data", "size: 1")
	restored := func(name, source string) string { return rig.Doc("Volume/"+name, "size: 1, "+source, "replace: allow") }
	nightly := func(volume string) string {
		id := p.Make(client.Volume, "snapshots", "snapshot", attrs{"volume_id": volume, "name": "nightly"})
		snapshots.await(p, id, "available")
		return id
	}
	volume := p.ID(p.Apply(data), "Volume/data")
	theirs := nightly(volume)
	lookedUp := data + restored("second", "snapshot: {existing: nightly}")
	declared := lookedUp + rig.Doc("VolumeSnapshot/ours", "volume: data") + restored("third", "snapshot: ours")
	ours := p.ID(p.Apply(declared), "VolumeSnapshot/ours")

	snapshots.remove(p, theirs)
	snapshots.remove(p, ours)
	nightly(volume)
	p.StaysUnwritten(declared, "VolumeSnapshot/ours", planner.Waiting, "the snapshot that Volume/third was made from is gone")
	p.LoseState()
	p.StaysUnwritten(declared, "VolumeSnapshot/ours", planner.Waiting, "the snapshot that Volume/third was made from is gone")
	assert.Equal(t, []string{"update Volume/third"}, rig.Steps(p.Apply(lookedUp+restored("third", "")).Done))
}

func TestASourceThatCannotFillAVolumeIsFoundInThePlan(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	data, small := rig.Doc("Volume/data", "size: 2"), rig.Doc("Volume/small", "size: 1")
	volume := p.ID(p.Apply(data+small), "Volume/data")
	snapshot := p.Make(client.Volume, "snapshots", "snapshot", attrs{"volume_id": volume, "name": "nightly"})
	snapshots.await(p, snapshot, "available")
	from := func(spec string) string { return data + rig.Doc("Volume/small", spec) }

	p.StaysUnwritten(from("size: 1, snapshot: {existing: nightly}"), "Volume/small", planner.Failed, "set size to 2 or more")
	p.StaysUnwritten(from("size: 1, sourceVolume: data"), "Volume/small", planner.Failed, "set size to 2 or more")
	p.StaysUnwritten(from("size: 2, backup: weekly"), "Volume/small", planner.Waiting, `the cloud has no volume backup "weekly"`)
	p.StaysUnwritten(small+rig.Doc("Volume/data", "size: 2, snapshot: {existing: nightly}"), "Volume/data", planner.Failed, "name the snapshot in a new Volume")
	p.Sim.Patch("snapshots", snapshot, attrs{"status": "creating"})
	p.StaysUnwritten(from("size: 2, snapshot: {existing: nightly}"), "Volume/small", planner.Waiting, "as creating")
	p.Sim.Patch("snapshots", snapshot, attrs{"status": "error"})
	p.StaysUnwritten(from("size: 2, snapshot: {existing: nightly}"), "Volume/small", planner.Failed, "choose another")
}

func TestAServerBootsFromARestoredVolume(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	disk := rig.Doc("Volume/disk", "size: 5, image: debian-12") + rig.Doc("VolumeSnapshot/good", "volume: disk")
	p.Apply(disk + rig.Doc("Server/db", "flavor: m1.tiny, bootVolume: disk"))
	done := p.Approve(disk + rig.Doc("Volume/restored", "size: 5, snapshot: good") + rig.Doc("Server/db", "flavor: m1.tiny, bootVolume: restored"))
	assert.Equal(t, []string{"restored"}, attached(p, p.ID(done, "Server/db")))

	blank := disk + rig.Doc("Volume/blank", "size: 1") + rig.Doc("VolumeSnapshot/blank", "volume: blank")
	boots := rig.Doc("Server/db", "flavor: m1.tiny, bootVolume: restored")
	p.Apply(blank + rig.Doc("Volume/restored", "size: 5") + boots)
	p.StaysUnwritten(blank+rig.Doc("Volume/restored", "size: 5, snapshot: blank")+boots, "Server/db", planner.Failed, "is not bootable")
}

// backUp makes a backup by hand, and returns its ID.
func backUp(p *rig.Project, volume, name string) string {
	if rig.OnZed() && p.Sim == nil {
		p.T.Skip("that lab has no backup service")
	}
	id := p.Make(client.Volume, "backups", "backup", attrs{"volume_id": volume, "name": name})
	backups.await(p, id, "available")
	volumes.await(p, volume, "available")
	return id
}

func TestVolumesFromABackupKeepTheirOwnNamesAndMarkers(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t) // the lab's backups hold no metadata to overwrite a volume's with
	data := rig.Doc("Volume/data", "size: 1, description: live, metadata: {use: live}")
	backup := backUp(p, p.ID(p.Apply(data), "Volume/data"), "weekly")
	text := data + rig.Doc("Volume/copy", "size: 2, backup: weekly, description: for tests, metadata: {use: tests}") +
		rig.Doc("Volume/restore_backup_1", "size: 1, backup: {existing: weekly}")
	done := p.Apply(text)
	volumes.has(fields{"name": "copy", "description": "for tests", "metadata/use": "tests", "metadata/src_backup_id": backup})(p, p.ID(done, "Volume/copy"))
	volumes.has(fields{"name": "restore_backup_1", "description": ""})(p, p.ID(done, "Volume/restore_backup_1"))

	backups.await(p, backup, "available")
	backups.remove(p, backup)
	p.Eventually("the backup is gone", func() bool {
		return len(p.ByHand(client.Volume, http.MethodGet, "backups", nil)["backups"].([]any)) == 0
	})
	p.LoseState()
	p.Idle(text)
}

func TestAnExportOfSnapshotsAndRestoredVolumesOnlyAdopts(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	makeVolume := func(volume attrs) string {
		id := p.Make(client.Volume, "volumes", "volume", volume)
		volumes.await(p, id, "available")
		return id
	}
	original := makeVolume(attrs{"name": "original", "size": 1})
	snapshot := p.Make(client.Volume, "snapshots", "snapshot", attrs{"volume_id": original, "name": "nightly", "metadata": attrs{"by": "cron"}})
	snapshots.await(p, snapshot, "available")
	makeVolume(attrs{"name": "restored", "size": 1, "snapshot_id": snapshot})
	makeVolume(attrs{"name": "copy", "size": 1, "source_volid": original, "metadata": attrs{"src_backup_id": "of an earlier restore"}})

	result, text := adoptsUnchanged(p)
	assert.Contains(t, text, "kind: VolumeSnapshot")
	assert.NotContains(t, text, "src_backup_id")
	require.NotContains(t, result.Notes, "snapshot")
}

func TestAVolumeChangesItsTypeOnlyAsFarAsRetypeAllows(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	text := func(more string) string {
		return rig.Doc("VolumeType/fast", "extraSpecs: {volume_backend_name: ssd}") + database("{name: data, size: 1"+more+"}")
	}
	id := p.ID(p.Apply(text("")), "Volume/db-data")

	held := p.StatusOf(p.Try(text(", volumeType: fast")).Last, "Volume/db-data")
	assert.Equal(t, planner.Held, held.State)
	assert.Contains(t, held.Message, "replacing a volume erases its data; to keep it and change its volumeType, set retype")
	both := p.StatusOf(p.Try(text(", volumeType: fast, retype: migrate, availabilityZone: other")).Last, "Volume/db-data")
	assert.NotContains(t, both.Message, "retype")

	refused := p.StatusOf(p.Try(text(", volumeType: fast, retype: in-place")).Last, "Volume/db-data")
	assert.Equal(t, planner.Failed, refused.State)
	assert.Contains(t, refused.Message, "OpenStack accepted the change, but volumeType is")

	done := p.Apply(text(", volumeType: fast, retype: migrate"))
	assert.Equal(t, id, p.ID(done, "Volume/db-data"))
	volumes.has(fields{"volume_type": "fast", "status": "in-use"})(p, id)
}

func TestAKillDuringAnyRestoreLeavesOneVolumeThatIsOurs(t *testing.T) {
	t.Parallel()
	data := rig.Doc("Volume/data", "size: 1") + rig.Doc("VolumeSnapshot/first", "volume: data")
	for _, source := range []string{"snapshot: first", "backup: weekly", "sourceVolume: data"} {
		for n, killed := 1, true; killed; n++ {
			p := rig.Simulated(t)
			backUp(p, p.ID(p.Apply(data), "Volume/data"), "weekly")
			text := data + rig.Doc("Volume/restored", "size: 1, description: restored, "+source)
			killed = p.Kill(text, "", n, true)
			p.LoseState()
			id := p.ID(p.Apply(text), "Volume/restored")
			assert.Equal(t, "restored", volumes.at(p, id, "description"), "%s, write %d", source, n)
			assert.Equal(t, []string{"backups weekly", "snapshots first", "volumes data", "volumes restored"}, p.Census(), "%s, write %d", source, n)
			p.Idle(text)
		}
	}
}
