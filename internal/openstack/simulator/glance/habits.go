package glance

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// ChecksDiskFormat answers 415 to data that is not of the image's disk format, as Glance does from 2025.1 on.
// The image is queued again. Any data passes as raw, and so does any in a container other than bare.
const ChecksDiskFormat core.Habit = "glance checks the disk format"

// StoreIsFull answers 413 to all data, once it has been sent. A quota and a cap on the size differ only in their words.
const StoreIsFull core.Habit = "glance's store is full"

// ForbidsUpload is a policy that lets members give an image its data only through the import API.
const ForbidsUpload core.Habit = "glance forbids uploads"

// LacksDirectImport is a Glance whose enabled_import_methods do not have glance-direct.
const LacksDirectImport core.Habit = "glance lacks the import method glance-direct"
