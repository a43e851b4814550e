package glance

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// ChecksDiskFormat answers 415, with no reason, to data that is not of the image's disk format or that has a backing file, as
// Glance does from 2025.1 on. The image is queued again, and every later upload to it gets 500. Any format passes as raw,
// and any data in a container other than bare.
const ChecksDiskFormat core.Habit = "glance checks the disk format"

// StoreIsFull answers 413 to all data, once it has been sent. A quota and a cap on the size differ only in their words.
const StoreIsFull core.Habit = "glance's store is full"

// ForbidsUpload is a policy that lets members give an image its data only through the import API.
const ForbidsUpload core.Habit = "glance forbids uploads"

// LacksDirectImport is a Glance whose enabled_import_methods do not have glance-direct.
const LacksDirectImport core.Habit = "glance lacks the import method glance-direct"
