package statestore

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/osgitops/osgitops/internal/resource"
)

// Format is the version of the file's layout, which docs/formats.md describes.
const Format = 1

const (
	metaBucket    = "meta"
	recordsBucket = "records"
	valuesBucket  = "values"
	separator     = "\x00"
)

func recordName(key resource.Key) string {
	return key.Cloud + separator + key.Kind + separator + key.Name
}

func parseRecordName(name string) (resource.Key, error) {
	parts := strings.SplitN(name, separator, 3)
	if len(parts) != 3 {
		return resource.Key{}, errors.New("a record has no key")
	}
	return resource.Key{Cloud: parts[0], Kind: parts[1], Name: parts[2]}, nil
}

func decode(tx *bolt.Tx, path, owner string) (content, error) {
	all := newContent()
	meta, records, values := tx.Bucket([]byte(metaBucket)), tx.Bucket([]byte(recordsBucket)), tx.Bucket([]byte(valuesBucket))
	if meta == nil {
		return all, fmt.Errorf("%w: it has no format version", ErrDamaged)
	}
	format, err := strconv.Atoi(string(meta.Get([]byte("format"))))
	switch has := string(meta.Get([]byte("owner"))); {
	case err == nil && format > Format:
		return all, fmt.Errorf("the state file %s has format %d, and this osgitops reads up to %d; upgrade it, or give --state another file", path, format, Format)
	case format != Format || records == nil || values == nil || resource.CheckOwner(has) != nil:
		return all, fmt.Errorf("%w: its layout is not format %d", ErrDamaged, Format)
	case owner != "" && has != owner:
		return all, fmt.Errorf("the state file %s is that of the owner %q, not of %q; give each owner its own --state", path, has, owner)
	}
	err = errors.Join(
		records.ForEach(func(name, data []byte) error {
			key, err := parseRecordName(string(name))
			if err != nil {
				return err
			}
			all.records[key] = new(resource.Record)
			return json.Unmarshal(data, all.records[key])
		}),
		values.ForEach(func(name, data []byte) error {
			if !json.Valid(data) {
				return errors.New("a value cannot be read")
			}
			all.values[string(name)] = slices.Clone(data)
			return nil
		}))
	if err != nil {
		return all, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return all, nil
}

func encode(tx *bolt.Tx, owner string, changes content) error {
	records := make(map[string][]byte, len(changes.records))
	for key, record := range changes.records {
		var data []byte
		if record != nil {
			var err error
			if data, err = json.Marshal(record); err != nil {
				return err
			}
		}
		records[recordName(key)] = data
	}
	var meta map[string][]byte
	if tx.Bucket([]byte(metaBucket)) == nil {
		meta = map[string][]byte{"format": []byte(strconv.Itoa(Format)), "owner": []byte(owner)}
	}
	return errors.Join(putSorted(tx, metaBucket, meta), putSorted(tx, recordsBucket, records), putSorted(tx, valuesBucket, changes.values))
}

// putSorted writes in the order of the keys, as bbolt takes quadratic time over a large transaction in any other.
func putSorted(tx *bolt.Tx, name string, entries map[string][]byte) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(name))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch {
		case err != nil:
			return err
		case entries[key] == nil:
			err = bucket.Delete([]byte(key))
		default:
			err = bucket.Put([]byte(key), entries[key])
		}
	}
	return err
}
