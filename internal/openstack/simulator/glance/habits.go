package glance

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// ChecksDiskFormat answers 415 to data that is not of the image's disk format, as Glance does from 2025.1 on.
// The image is queued again. Any data passes as raw, and so does any in a container other than bare.
const ChecksDiskFormat core.Habit = "glance checks the disk format"
