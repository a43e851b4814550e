package cinder

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const backupNotFound = "Backup %s could not be found."

func (s *Service) backupRoutes() {
	s.NewTable("backups", core.Census{Path: "backups", Key: "backups"})
	backup := func(q *core.Call) *core.Record { return s.Find(q, "backups", q.Args[0], 404, backupNotFound) }
	list := func(q *core.Call) []*core.Record { return s.list(q, "backups") }
	novastyle.ReadRoutes(s.Service, "backup", list, backup, func(_ *core.Call, r *core.Record) object { return r.Fields })
	s.On("POST /backups", func(q *core.Call) (int, any) {
		common := volumeFields()
		in := novastyle.Body(q, "backup", schema.Fields{
			"volume_id": schema.Required(schema.UUID), "force": schema.CreateOnly(schema.Boolean, nil),
			"name": common["name"], "description": common["description"],
		}, schema.Post, nil)
		volume := s.Find(q, "volumes", in["volume_id"], 404, VolumeNotFound)
		if volume.Fields["status"] != "available" && (volume.Fields["status"] != "in-use" || in["force"] != true) {
			core.Reject(400, "Invalid volume: Volume to be backed up must be available or in-use, but the current status is %q.", volume.Str("status"))
		}
		r := s.Draft("backups", volume.Project, object{
			"volume_id": volume.ID, "size": volume.Fields["size"], "name": in["name"], "description": in["description"],
			"created_at": attr.Now(attr.BareMicros),
		})
		r.Hidden["volume"] = attr.Pick(volume.Fields, "name", "description", "metadata", "bootable", "volume_image_metadata")
		s.transition(r, "creating", object{"status": "available"})
		return 202, object{"backup": attr.Pick(r.Fields, "id", "name")}
	})
	s.On("DELETE /backups/*", func(q *core.Call) (int, any) {
		r := backup(q)
		if r.Fields["status"] != "available" && r.Fields["status"] != "error" {
			core.Reject(400, "Invalid backup: Backup status must be available or error")
		}
		s.transition(r, "deleting", nil)
		return 202, nil
	})
}

// restored returns the fields that a restore gives a new volume. As with Cinder's real backup drivers, the metadata in the backup
// takes the place of the volume's, and so do the name and the description unless the volume has a name of its own.
func restored(backup *core.Record, volume object) object {
	saved := attr.Obj(backup.Hidden["volume"])
	fields := attr.Pick(saved, "bootable", "volume_image_metadata")
	metadata := attr.Obj(saved["metadata"])
	if len(metadata) == 0 {
		metadata = attr.Obj(volume["metadata"])
	}
	fields["metadata"] = attr.Merged(metadata, object{"src_backup_id": backup.ID})
	name := attr.Str(volume["name"])
	if attr.Str(saved["name"]) != "" && (name == "" || strings.HasPrefix(name, "restore_backup_")) {
		fields = attr.Merged(fields, attr.Pick(saved, "name", "description"))
	}
	return fields
}
