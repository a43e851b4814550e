package etcd

import (
	"context"
	"strings"
	"sync"
)

// Member is what one endpoint says of itself. Only Endpoint is set unless it has Answered.
type Member struct {
	Endpoint  string
	Answered  bool
	Version   string
	ClusterID uint64
	// Size is that of its database in bytes. Quota is 0 for an etcd before 3.6, which does not tell it.
	Size, Quota int64
	// Problems has its alarms, each with the text "alarm:" and its name.
	Problems string
}

// Members asks each endpoint on its own.
func (c *Cluster) Members(ctx context.Context) []Member {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	endpoints := c.Client.Endpoints()
	members := make([]Member, len(endpoints))
	var group sync.WaitGroup
	for i, endpoint := range endpoints {
		members[i].Endpoint = endpoint
		group.Go(func() {
			answer, err := c.Client.Status(ctx, endpoint)
			if err != nil { // it only tells of the time
				return
			}
			members[i] = Member{
				Endpoint: endpoint, Answered: true, Version: answer.Version, ClusterID: answer.Header.ClusterId,
				Size: answer.DbSize, Quota: answer.DbSizeQuota, Problems: strings.Join(answer.Errors, ", "),
			}
		})
	}
	group.Wait()
	return members
}
