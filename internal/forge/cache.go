package forge

import "sync"

// maxCache bounds the bytes of answers that are kept.
const maxCache = 16 << 20

// cache keeps the answers that came with an ETag, by URL. The forge is asked every time, but need not send them again,
// and GitHub does not count such a request against its rate limit.
type cache struct {
	mu sync.Mutex
	// When recent is full it becomes older, and what was not used since the last time is dropped.
	recent, older map[string]reply
	size          int
}

// get returns the zero reply if there is none.
func (c *cache) get(target string) reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, ok := c.recent[target]; ok {
		return r
	}
	r, ok := c.older[target]
	if ok {
		c.keep(target, r)
	}
	return r
}

func (c *cache) put(target string, r reply) {
	if r.header.Get("ETag") == "" || r.size() > maxCache/2 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(target, r)
}

func (c *cache) keep(target string, r reply) {
	if c.recent == nil || c.size+r.size() > maxCache/2 {
		c.older = c.recent
		c.recent = map[string]reply{}
		c.size = 0
	}
	if former, ok := c.recent[target]; ok {
		c.size -= former.size()
	}
	c.recent[target] = r
	c.size += r.size()
}

func (r reply) size() int {
	size := len(r.body)
	for name, values := range r.header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return size
}
