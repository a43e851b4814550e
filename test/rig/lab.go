//go:build lab

package rig

// OnLab says that projects are made on the lab.
const OnLab = true
