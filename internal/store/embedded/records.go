package embedded

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/seqd/seqd/internal/store"
)

// The file has a bucket for the seal, and two for each namespace. bbolt rewrites a whole leaf to
// change one value in it, so large values are kept apart from the small ones that change often.
const (
	sealName    = "seal"
	smallPrefix = "small/"
	largePrefix = "large/"
	largeValue  = pageSize / 2
)

// digest is the XOR of the hashes of every bundle in the file, so a write updates it without
// reading the others.
type digest [sha256.Size]byte

// toggle adds a bundle to the digest, or takes it out again.
func (d *digest) toggle(bucket, key string, value []byte) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s%s%s", len(bucket), len(key), bucket, key, value))
	subtle.XORBytes(d[:], d[:], sum[:])
}

// seal binds the digest to a transaction, so that intact pages from an earlier one do not pass.
func seal(tx *bolt.Tx, sum digest) []byte {
	return binary.BigEndian.AppendUint64(sum[:], uint64(tx.ID()))
}

func writeSeal(tx *bolt.Tx, sum digest) error {
	b, err := tx.CreateBucketIfNotExists([]byte(sealName))
	if err != nil {
		return err
	}
	return b.Put([]byte(sealName), seal(tx, sum))
}

func bucketFor(namespace, value string) string {
	if len(value) >= largeValue {
		return largePrefix + namespace
	}
	return smallPrefix + namespace
}

// writeRecords needs each Old to be what the record holds.
func writeRecords(tx *bolt.Tx, sum *digest, namespace string, writes []store.Change) error {
	type place struct{ bucket, key string }
	var places []place // in a fixed order, so that the same writes make the same file
	edits := map[place]bundle{}
	edit := func(bucket, name, value string) {
		at := place{bucket, bundleKey(name)}
		if edits[at] == nil {
			edits[at], places = bundle{}, append(places, at)
		}
		edits[at][name] = value
	}
	for _, w := range writes {
		if w.Old != "" {
			edit(bucketFor(namespace, w.Old), w.Name, "")
		}
		if w.New != "" {
			edit(bucketFor(namespace, w.New), w.Name, w.New)
		}
	}
	for _, at := range places {
		if err := editBundle(tx, sum, at.bucket, at.key, edits[at]); err != nil {
			return err
		}
	}
	return nil
}

func editBundle(tx *bolt.Tx, sum *digest, bucket, key string, edits bundle) error {
	b, err := tx.CreateBucketIfNotExists([]byte(bucket))
	if err != nil {
		return err
	}
	records, old := bundle{}, b.Get([]byte(key))
	if err := records.unpack(old); err != nil {
		return err
	}
	maps.Copy(records, edits)
	maps.DeleteFunc(records, func(_, value string) bool { return value == "" })
	packed, err := records.pack()
	if err != nil {
		return err
	}
	if old != nil {
		sum.toggle(bucket, key, old)
	}
	if packed == nil {
		return b.Delete([]byte(key))
	}
	sum.toggle(bucket, key, packed)
	return b.Put([]byte(key), packed)
}

// load verifies the records of every namespace, and returns them.
func load(tx *bolt.Tx) (map[string]bundle, digest, error) {
	records := map[string]bundle{}
	var sum digest
	var sealed []byte
	err := tx.ForEach(func(name []byte, b *bolt.Bucket) error {
		bucket := string(name)
		if b == nil {
			return errors.New("a bucket cannot be found by its name")
		}
		if bucket == sealName {
			sealed = b.Get(name)
			return nil
		}
		_, namespace, _ := strings.Cut(bucket, "/")
		if records[namespace] == nil {
			records[namespace] = bundle{}
		}
		return b.ForEach(func(k, v []byte) error {
			sum.toggle(bucket, string(k), v)
			return records[namespace].unpack(v)
		})
	})
	if err == nil && !bytes.Equal(sealed, seal(tx, sum)) {
		err = errors.New("its records do not match their digest")
	}
	return records, sum, err
}
