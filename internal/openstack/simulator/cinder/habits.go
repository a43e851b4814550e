package cinder

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// HasThreeZones adds the zones az1 and az2 to nova, which stays the default.
const HasThreeZones core.Habit = "cinder has three zones"

// RoundsSizesUp makes a new volume's size a multiple of 8 GiB, as the PowerFlex driver does. An extension shows the size asked for.
const RoundsSizesUp core.Habit = "cinder rounds sizes up"
