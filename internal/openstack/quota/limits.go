package quota

// These structs are what a manifest holds. Each limit's `api` tag is its service's name for it.

// ComputeLimits are Nova's.
type ComputeLimits struct {
	Instances          *int `json:"instances" api:"instances" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Servers."`
	Cores              *int `json:"cores" api:"cores" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Virtual CPUs, of all servers together."`
	RAM                *int `json:"ram" api:"ram" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Memory, in MiB, of all servers together."`
	KeyPairs           *int `json:"keyPairs" api:"key_pairs" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Key pairs, of each user."`
	MetadataItems      *int `json:"metadataItems" api:"metadata_items" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Metadata entries, of each server."`
	ServerGroups       *int `json:"serverGroups" api:"server_groups" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Server groups."`
	ServerGroupMembers *int `json:"serverGroupMembers" api:"server_group_members" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Servers in each group."`
}

// NetworkLimits are Neutron's.
type NetworkLimits struct {
	Networks           *int `json:"networks" api:"network" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Networks."`
	Subnets            *int `json:"subnets" api:"subnet" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Subnets."`
	SubnetPools        *int `json:"subnetPools" api:"subnetpool" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Subnet pools."`
	Ports              *int `json:"ports" api:"port" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Ports."`
	Routers            *int `json:"routers" api:"router" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Routers."`
	FloatingIPs        *int `json:"floatingIPs" api:"floatingip" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Floating IPs."`
	SecurityGroups     *int `json:"securityGroups" api:"security_group" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Security groups."`
	SecurityGroupRules *int `json:"securityGroupRules" api:"security_group_rule" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Rules, of all security groups together."`
	RBACPolicies       *int `json:"rbacPolicies" api:"rbac_policy" min:"-1" emptied:"write a number, or -1 for no limit" doc:"RBAC policies, by which it shares with other projects."`
	Trunks             *int `json:"trunks" api:"trunk" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Trunks."`
}

// VolumeLimits are Cinder's.
type VolumeLimits struct {
	Volumes            *int `json:"volumes" api:"volumes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Volumes."`
	Snapshots          *int `json:"snapshots" api:"snapshots" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Snapshots."`
	Gigabytes          *int `json:"gigabytes" api:"gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of all volumes and snapshots together."`
	PerVolumeGigabytes *int `json:"perVolumeGigabytes" api:"per_volume_gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of each volume."`
	Backups            *int `json:"backups" api:"backups" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Backups."`
	BackupGigabytes    *int `json:"backupGigabytes" api:"backup_gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of all backups together."`
	Groups             *int `json:"groups" api:"groups" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Volume groups."`

	Types []VolumeTypeLimits `json:"types" spec:"set" emptied:"list the types, or take the key out" doc:"Limits on single volume types, which hold besides those above."`
}

// VolumeTypeLimits are Cinder's for one volume type. Its names for them end in the type's name.
type VolumeTypeLimits struct {
	Name string `json:"name" spec:"required,fromgit" max:"255" doc:"The volume type's name in OpenStack."`

	Volumes   *int `json:"volumes" api:"volumes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Volumes of this type."`
	Snapshots *int `json:"snapshots" api:"snapshots" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Their snapshots."`
	Gigabytes *int `json:"gigabytes" api:"gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of those volumes and snapshots together."`
}

// LoadBalancerLimits are Octavia's.
type LoadBalancerLimits struct {
	LoadBalancers  *int `json:"loadBalancers" api:"load_balancer" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"Load balancers."`
	Listeners      *int `json:"listeners" api:"listener" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"Listeners."`
	Pools          *int `json:"pools" api:"pool" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"Pools."`
	Members        *int `json:"members" api:"member" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"Members, of all pools together."`
	HealthMonitors *int `json:"healthMonitors" api:"health_monitor" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"Health monitors."`
	L7Policies     *int `json:"l7Policies" api:"l7policy" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"L7 policies."`
	L7Rules        *int `json:"l7Rules" api:"l7rule" min:"-1" max:"2000000000" emptied:"write a number, or -1 for no limit" doc:"L7 rules."`
}

// DNSLimits are Designate's.
type DNSLimits struct {
	Zones            *int `json:"zones" api:"zones" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Zones."`
	ZoneRecordSets   *int `json:"zoneRecordSets" api:"zone_recordsets" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Record sets in each zone."`
	ZoneRecords      *int `json:"zoneRecords" api:"zone_records" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Values, of all the record sets in each zone."`
	RecordSetRecords *int `json:"recordSetRecords" api:"recordset_records" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Values in each record set."`
	APIExportSize    *int `json:"apiExportSize" api:"api_export_size" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Record sets in a zone that is exported."`
}

// ShareLimits are Manila's.
type ShareLimits struct {
	Shares              *int `json:"shares" api:"shares" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Shares."`
	Gigabytes           *int `json:"gigabytes" api:"gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of all shares together."`
	PerShareGigabytes   *int `json:"perShareGigabytes" api:"per_share_gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of each share."`
	Snapshots           *int `json:"snapshots" api:"snapshots" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Snapshots."`
	SnapshotGigabytes   *int `json:"snapshotGigabytes" api:"snapshot_gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of all snapshots together."`
	ShareNetworks       *int `json:"shareNetworks" api:"share_networks" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Share networks."`
	ShareGroups         *int `json:"shareGroups" api:"share_groups" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Share groups."`
	ShareGroupSnapshots *int `json:"shareGroupSnapshots" api:"share_group_snapshots" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Snapshots of share groups."`
	ShareReplicas       *int `json:"shareReplicas" api:"share_replicas" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Replicas."`
	ReplicaGigabytes    *int `json:"replicaGigabytes" api:"replica_gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of all replicas together."`
	Backups             *int `json:"backups" api:"backups" min:"-1" emptied:"write a number, or -1 for no limit" doc:"Backups. Manila has had them since 2023.2."`
	BackupGigabytes     *int `json:"backupGigabytes" api:"backup_gigabytes" min:"-1" emptied:"write a number, or -1 for no limit" doc:"GiB, of all backups together."`
}
