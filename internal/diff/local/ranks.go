package local

import (
	"slices"
	"sort"
)

// Most exports are sorted by a numbered key. Where the ranks of the old keys rise from each row to the next, none
// of these keys repeats, and a search among the ranks finds a row's only candidate. As long as the new table is in much
// the same order, that candidate is near the last one, and no hash table is needed at all.

const (
	// nearRows is how far a search steps on from the last candidate, before it halves the whole table.
	nearRows = 64
	// rowsPerFarSearch sets when far searches have cost enough to build the hash table after all.
	rowsPerFarSearch = 256
)

// addKeys keeps the ranks of the next block's keys as long as all rise, and from then on only their hashes.
func (s *store) addKeys(ranks []uint64) error {
	if s.isRanked && s.continuesToRise(ranks) {
		return s.ranks.append(s.arena, ranks)
	}
	if s.isRanked {
		s.isRanked = false
		if err := s.hashRanks(); err != nil {
			return err
		}
		s.ranks.release(s.arena)
	}
	return s.addHashes(ranks)
}

func (s *store) continuesToRise(ranks []uint64) bool {
	for i := 1; i < len(ranks); i++ {
		if ranks[i] <= ranks[i-1] {
			return false
		}
	}
	return len(ranks) == 0 || s.rows == 0 || ranks[0] > *s.ranks.at(s.rows - 1)
}

// hashRanks fills the hashes of the rows that have a rank.
func (s *store) hashRanks() error {
	for _, page := range s.ranks.pages {
		if err := s.addHashes(page); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) addHashes(ranks []uint64) error {
	var room [256]uint32
	for some := range slices.Chunk(ranks, len(room)) {
		hashes := room[:len(some)]
		for i, rank := range some {
			hashes[i] = s.hashOf(rank)
		}
		if err := s.hashes.append(s.arena, hashes); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) hashOf(rank uint64) uint32 { return uint32(s.seed.Spread(rank) &^ s.droppedBits) }

// seek returns the old row with a rank, or noRow. It starts at the cursor, and moves that.
func (f *finder) seek(rank uint64) uint32 {
	x := f.index
	if rank > x.lastRank || rank < x.firstRank {
		return noRow
	}
	row := f.cursor
	if row == 0 || *x.ranks.at(row - 1) < rank {
		for end := row + nearRows; row < end && *x.ranks.at(row) < rank; {
			row++
		}
	}
	found := *x.ranks.at(row)
	if found < rank || row > 0 && *x.ranks.at(row - 1) >= rank {
		f.farSearches++
		row = uint32(sort.Search(int(x.rows), func(row int) bool { return *x.ranks.at(uint32(row)) >= rank }))
		found = *x.ranks.at(row)
	}
	f.cursor = row
	if found != rank {
		return noRow
	}
	return row
}

// chooseSearch decides how the next block's candidates are found. Once any worker has asked for the hash table, all
// wait for it.
func (f *finder) chooseSearch() error {
	x := f.index
	farSearches := x.farSearches.Add(f.farSearches)
	f.farSearches = 0
	// Each block begins with a far search.
	f.byRank = x.isRanked && farSearches <= int64(x.rows/rowsPerFarSearch)+2*int64(len(x.blocks))
	if f.byRank {
		return nil
	}
	return x.hashTable()
}
