package resource

import "fmt"

// Several entries of clouds.yaml can lead to one cloud, and even to one project. These say how two logins relate.
// One that failed has no ID, and is like no other.

// SameProject reports whether two logins lead to one project in one region.
func (p Project) SameProject(o Project) bool {
	return p.ID != "" && p.ID == o.ID && (p.Site == o.Site || p.Site == "" || o.Site == "")
}

// SameCloud reports whether two logins lead to one Keystone and one region, so that an ID means the same to both.
func (p Project) SameCloud(o Project) bool {
	return p.SameProject(o) || p.AuthURL != "" && p.AuthURL == o.AuthURL && p.Site == o.Site
}

// SeesSame reports whether what one login has of a kind is also the other's.
func (p Project) SeesSame(o Project, k *Kind) bool {
	inOneProject := p.SameProject(o) || k.Regionless && p.ID != "" && p.ID == o.ID
	return inOneProject && (!k.PerUser || p.UserID == o.UserID)
}

// CanUse reports whether an object of a kind that the other login has can be meant by this one's references.
func (p Project) CanUse(o Project, k *Kind) bool {
	if k.PerUser || k.ReusesIDs { // the same ID can be another object's for another user, or in another project
		return p.SeesSame(o, k)
	}
	return p.SameCloud(o) || p.SeesSame(o, k)
}

// CloudName is an entry as messages name it.
func CloudName(cloud string) string {
	if cloud == "" {
		return "the default cloud"
	}
	return fmt.Sprintf("the cloud %q", cloud)
}
