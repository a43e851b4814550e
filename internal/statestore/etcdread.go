package statestore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const pageSize = 256

// readInUse is read, but refuses a state that a move has set aside or has not finished.
func (l *etcdLog) readInUse() (content, error) {
	all, err := l.read()
	if err != nil {
		return all, err
	}
	return all, l.checkNotMoved()
}

// read returns the state, which is empty if there is none, and notes where the log stands.
func (l *etcdLog) read() (content, error) {
	all := newContent()
	pairs, err := l.list()
	for tries := 1; errors.Is(err, rpctypes.ErrCompacted) && tries < 5; tries++ {
		pairs, err = l.list()
	}
	if err != nil {
		return all, fmt.Errorf("cannot read the state in etcd: %w", err)
	}
	l.head, l.headText = head{}, ""
	if len(pairs) == 0 {
		return all, nil
	}
	stored := make(map[string][]byte, len(pairs))
	for _, pair := range pairs {
		stored[string(pair.Key)] = pair.Value
	}
	if err := l.readHead(stored[l.headKey()]); err != nil {
		return all, err
	}
	l.leftovers = stored[l.partKey(l.head.Last+1, 0)] != nil
	for number := max(l.head.First, 1); number <= l.head.Last; number++ {
		if err := l.replay(number, stored, all); err != nil {
			return newContent(), l.damaged(fmt.Sprintf("entry %d cannot be read (%v)", number, err))
		}
	}
	return all, nil
}

// list returns all keys of the state as they were at one revision.
func (l *etcdLog) list() ([]*mvccpb.KeyValue, error) {
	var pairs []*mvccpb.KeyValue
	var revision int64
	from := l.prefix
	end := clientv3.GetPrefixRangeEnd(l.prefix)
	for {
		var page *clientv3.GetResponse
		err := retry(l.ctx, readTimeLimit, func(ctx context.Context) (err error) {
			page, err = l.kv.Get(ctx, from, clientv3.WithRange(end), clientv3.WithLimit(pageSize), clientv3.WithRev(revision))
			return err
		})
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, page.Kvs...)
		if !page.More {
			return pairs, nil
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		from = string(pairs[len(pairs)-1].Key) + "\x00"
	}
}

func (l *etcdLog) readHead(text []byte) error {
	var h head
	err := json.Unmarshal(text, &h)
	switch {
	case h.Format > etcdFormat: // also if its other fields have other types by now
		return fmt.Errorf("the state in etcd under %s has format %d, and this osgitops reads up to %d; upgrade it", l.prefix, h.Format, etcdFormat)
	case err != nil || h.Format != etcdFormat || h.First > h.Last || h.First == 0 && h.Last > 0:
		return l.damaged("its head is missing or cannot be read")
	case l.owner != "" && h.Owner != l.owner:
		return fmt.Errorf("the state in etcd under %s is that of the owner %q, not of %q; check --owner", l.prefix, h.Owner, l.owner)
	}
	l.head, l.headText = h, string(text)
	l.lineage, l.reached = h.lineage, h.Last
	return nil
}

// replay applies an entry to all.
func (l *etcdLog) replay(number uint64, stored map[string][]byte, all content) error {
	var packed []byte
	for part := 0; stored[l.partKey(number, part)] != nil; part++ {
		packed = append(packed, stored[l.partKey(number, part)]...)
	}
	if packed == nil {
		return errors.New("it is missing")
	}
	e, err := l.packer.unpack(packed)
	if err != nil {
		return err
	}
	changes, err := e.changes(all.values)
	if err != nil {
		return err
	}
	all.apply(changes)
	if number == l.head.First {
		l.weight = weight{whole: len(packed)}
	} else {
		l.weight.add(e, changes, len(packed))
	}
	return nil
}

func (l *etcdLog) damaged(reason string) error {
	return kindError{ErrDamaged, fmt.Sprintf("the state in etcd is damaged, and is left as it is: %s; restore etcd from a backup, "+
		"or run `etcdctl del --prefix %s` to have the next pass rebuild it from the markers", reason, l.prefix)}
}
