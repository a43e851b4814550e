package source

// OtherTips returns the commit of each branch other than the watched one and the status branches, as of the last poll.
// Unlike Branches, it has them all, and fetches nothing.
func (g *Git) OtherTips() map[string]string {
	p := &g.previews
	p.mu.Lock()
	defer p.mu.Unlock()
	commits := make(map[string]string, len(p.tips))
	for name, tip := range p.tips {
		commits[name] = tip.commit.String()
	}
	return commits
}
