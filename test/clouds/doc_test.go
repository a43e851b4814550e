// Package clouds tests osgitops against the habits of real clouds, which docs/clouds.md lists. A test that names a habit runs
// on the simulator. One that asks test/rig for a plain project also runs on the lab.
package clouds
