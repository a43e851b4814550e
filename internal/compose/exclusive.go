package compose

func (x *expansion) checkExclusive() {}
