package statestore

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// partSize is a third of what etcd takes in one request by default. Larger requests would delay the renewal of the lease.
const partSize = 512 << 10

var (
	errNotLeading = errors.New("it does not lead any more")
	errRemoved    = errors.New("the state was removed from etcd")
	errChanged    = errors.New("another process has changed it, which may lead by now")
)

// append adds changes to the log, or starts it anew if there is none or it has grown long.
func (l *etcdLog) append(changes, all content) error {
	if changes.empty() && (l.head.Last > 0 || all.empty()) {
		return l.send(l.headText)
	}
	if l.head.Last == 0 || l.tooLong() {
		after := all.clone()
		after.apply(changes)
		return l.rewrite(after, head{})
	}
	e := newEntry(changes, all.values)
	packed, err := l.packer.pack(e)
	if err != nil {
		return err
	}
	l.weight.add(e, changes, len(packed))
	return l.putEntry(packed, head{First: l.head.First, Last: l.head.Last + 1})
}

// rewrite replaces the log, in one step, by an entry that holds all. It sets the numbers of the next head.
func (l *etcdLog) rewrite(all content, next head) error {
	packed, err := l.packer.pack(newEntry(all, nil))
	if err != nil {
		return err
	}
	// Parts without a head would look like damage, so an empty head goes first.
	// It also clears the parts of a first write that was cut short, whose number may be any.
	if l.head.Last == 0 {
		if err := l.putHead(head{MovingFrom: next.MovingFrom}, clientv3.OpDelete(l.logPrefix(), clientv3.WithPrefix())); err != nil {
			return err
		}
	}
	next.First = l.reached + 1
	next.Last = next.First
	l.weight = weight{whole: len(packed)}
	return l.putEntry(packed, next, clientv3.OpDelete(l.logPrefix(), clientv3.WithRange(l.entryPrefix(next.First))))
}

// putEntry writes the last entry of the next head. Its last part goes with that head, and until then the others do not count.
func (l *etcdLog) putEntry(packed []byte, next head, with ...clientv3.Op) error {
	var puts []clientv3.Op
	for part := range slices.Chunk(packed, partSize) {
		puts = append(puts, clientv3.OpPut(l.partKey(next.Last, len(puts)), string(part)))
	}
	last := len(puts) - 1
	for _, put := range puts[:last] {
		if err := l.send(l.headText, put); err != nil {
			return err
		}
	}
	return l.putHead(next, append(with, puts[last])...)
}

// putHead replaces the head, in one transaction with some other operations.
func (l *etcdLog) putHead(next head, with ...clientv3.Op) error {
	next.Format = etcdFormat
	next.Owner = l.owner
	l.lineage.ID = cmp.Or(l.lineage.ID, rand.Text())
	next.lineage = l.lineage
	next.Write = rand.Text()
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := l.send(string(text), append(with, clientv3.OpPut(l.headKey(), string(text)))...); err != nil {
		return err
	}
	l.head, l.headText = next, string(text)
	l.reached = max(l.reached, next.Last)
	l.noteHead()
	return nil
}

// removeLeftovers deletes the parts of a write that was cut short, which the next one would be mixed with.
func (l *etcdLog) removeLeftovers() error {
	if !l.leftovers {
		return nil
	}
	return l.send(l.headText, clientv3.OpDelete(l.entryPrefix(l.head.Last+1), clientv3.WithPrefix()))
}

// send runs operations if the guard holds and the head is the one that we know. They leave the head as headAfter.
// It is the only function that writes to etcd.
func (l *etcdLog) send(headAfter string, operations ...clientv3.Op) error {
	sameHead := clientv3.Compare(clientv3.Value(l.headKey()), "=", l.headText)
	if l.headText == "" {
		sameHead = clientv3.Compare(clientv3.CreateRevision(l.headKey()), "=", 0)
	}
	var answer *clientv3.TxnResponse
	err := retry(l.ctx, writeTimeLimit, func(ctx context.Context) (err error) {
		answer, err = l.kv.Txn(ctx).If(l.guard, sameHead).Then(operations...).Else(clientv3.OpGet(l.headKey())).Commit()
		return err
	})
	if err != nil || answer.Succeeded {
		return err
	}
	found := ""
	if pairs := answer.Responses[0].GetResponseRange().Kvs; len(pairs) > 0 {
		found = string(pairs[0].Value)
	}
	switch found {
	case l.headText:
		return errNotLeading
	case headAfter: // an earlier try took effect, and its answer was lost
		return nil
	case "":
		return errRemoved
	}
	return errChanged
}
