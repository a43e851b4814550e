package cinder

import (
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeBackup is what is read of a Cinder backup. It has no reference to its volume, which it outlives.
type VolumeBackup struct {
	Name        *string `json:"name" api:"name" doc:"The name in OpenStack."`
	Description string  `json:"description" api:"description" doc:"Free text."`
	Size        int     `json:"size" api:"size" doc:"The size in GiB of the volume that it was made of."`
}

// VolumeBackupKind defines VolumeBackup.
func VolumeBackupKind() rest.Kind {
	backups := rest.Collection[VolumeBackup]{
		Service: service(), Path: "backups", One: "backup", Detail: true,
		States: map[resource.State][]string{
			resource.Ready:  {"available"},
			resource.Busy:   {"creating", "restoring", "deleting"},
			resource.Failed: {"error", "error_deleting"},
		},
	}
	return backups.Define(resource.Def[*VolumeBackup]{
		Doc:       "A backup that a volume can be made from.",
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true,
		Offered: resource.AnyName,
	}, rest.Driver{})
}
