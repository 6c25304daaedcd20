package mapping

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/table"
)

// A target with --hash-column stores a digest of each row. A run can then skip a row whose digest is the source's, but
// only if the stored digests are valid: made by this digestVersion, of exactly the columns that this run compares.
//
// Settings.Hash records which columns they are of, and has Version 0 while some may be of others. Only a run that is
// given --hash-column and sees every row can renew them all. For a table (id, name, city):
//
//	run                                 stored digests   the run reads   it leaves digests of
//	--hash-column h                     none             whole rows      city, name
//	--hash-column h                     valid            digests         city, name
//	--ignore city                       not used         whole rows      city, name
//	--hash-column h --ignore city       invalid          whole rows      name
//	--hash-column h --where 'id < 10'   invalid          whole rows      some of each, so Version is 0

// The digest is stored, so docs/sync.md specifies it and any change needs a new version.
const (
	digestVersion = 1
	DigestDigits  = 32
)

// addDigest adds the column for digests, and the columns that the stored ones are of.
func (b *builder) addDigest() error {
	hash := &b.Settings.Hash
	b.Hash = b.need(hash.Column, originOf(table.Text, DigestDigits))
	hash.Column = b.Columns[b.Hash].Name
	if b.Columns[b.Hash].Kind != table.Text {
		return fmt.Errorf("its column %q is not text; give --hash-column one that holds %d characters, or a new name", hash.Column, DigestDigits)
	}
	for _, name := range hash.Covers {
		if existing := b.Target.existing(name); existing != None {
			b.use(existing)
		}
	}
	return nil
}

// chooseDigestColumns decides whether the stored digests are valid, and which columns this run's are of.
func (b *builder) chooseDigestColumns(compared []string) {
	hash := &b.Settings.Hash
	slices.Sort(compared)
	isCurrent := hash.Version == digestVersion && !slices.ContainsFunc(hash.Covers, b.wasDropped)
	isNew := b.Columns[b.Hash].Missing
	b.DigestsAreValid = isCurrent && !isNew && slices.Equal(hash.Covers, compared)

	if !isCurrent || b.UsesDigests && !b.DigestsAreValid {
		hash.Covers = compared
		hash.Version = 0
		// A row that this run does not see keeps its old digest. In a new column it has none, which matches no row.
		renewsAll := b.UsesDigests && !b.IsPartial
		if renewsAll || isNew {
			hash.Version = digestVersion
		}
	}
	for _, name := range hash.Covers {
		b.DigestColumns = append(b.DigestColumns, b.indexOf(name))
	}
}

// wasDropped reports whether the target has lost a column, so that a digest of it describes values that are gone.
func (b *builder) wasDropped(name string) bool {
	index := b.indexOf(name)
	return index == None || b.Columns[index].Missing
}
