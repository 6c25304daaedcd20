package parquet

import (
	"cmp"
	"slices"
)

// fetchSizes are the bytes by which a file is cut into requests.
type fetchSizes struct {
	// budget is for the ranges that are fetched and not yet decoded.
	budget int64
	// A column is not cut finer than smallest, and no request is longer than largest.
	smallest, largest int64
	// gap is what a request may take in between two pieces, to save another.
	gap int64
}

func fetchSizesFor(memory int64) fetchSizes {
	// A usual page has 1 MB, and one of each column is in memory anyway.
	const usualPage = 1 << 20
	budget := min(memory/16, 64<<20)
	return fetchSizes{budget: budget, smallest: usualPage, largest: min(max(budget/4, 2*usualPage), 8<<20), gap: 32 << 10}
}

// piece is a range of one column chunk. It counts as a user of its request.
type piece struct {
	offset, size int64
	request      *request
	// due is the share of the row group's rows after which the piece is likely to be needed.
	due float64
}

func (p piece) end() int64 { return p.offset + p.size }

// fetchPlan is the requests for the needed columns of a file.
type fetchPlan struct {
	// pieces has those of each cursor in each row group that is not yet started.
	pieces [][][]piece
	// requests are in the order in which they are likely to be needed, and size is their bytes.
	requests []*request
	size     int64
}

// plan goes by the sizes in the footer. Where those are wrong, a chunkReader fetches what is missing.
func (f *fetcher) plan(groups []group, cursors []cursor) *fetchPlan {
	plan := &fetchPlan{}
	// Chunks do not overlap, so a damaged footer cannot make the plan any longer than this.
	unplanned := f.size
	for _, g := range groups {
		chunks := make([]piece, len(cursors))
		for i, c := range cursors {
			at := g.Chunks[c.index].Metadata
			if start := at.start(); start >= 0 && start < f.size && at.Size > 0 && at.Values > 0 {
				chunks[i] = piece{offset: start, size: min(at.Size, f.size-start, unplanned)}
				unplanned -= chunks[i].size
			}
		}
		plan.addGroup(f.sizes.cut(chunks), f.sizes)
	}
	return plan
}

// cut divides the chunks of a row group. Its columns are read side by side, so if the group does not fit half the
// budget, it is fetched in rounds that each take the next part of every chunk.
func (s fetchSizes) cut(chunks []piece) [][]piece {
	var total int64
	for _, c := range chunks {
		total += c.size
	}
	rounds := total/max(s.budget/2, 1) + 1
	pieces := make([][]piece, len(chunks))
	for i, c := range chunks {
		count := max(min(rounds, c.size/s.smallest), (c.size+s.largest-1)/s.largest)
		for part := range count {
			size := c.size / (count - part)
			pieces[i] = append(pieces[i], piece{offset: c.offset, size: size, due: float64(part) / float64(count)})
			c.offset += size
			c.size -= size
		}
	}
	return pieces
}

// addGroup gives each piece a request. It shares the one before if the two lie together.
func (plan *fetchPlan) addGroup(columns [][]piece, sizes fetchSizes) {
	var inOrder []*piece
	for _, pieces := range columns {
		for i := range pieces {
			inOrder = append(inOrder, &pieces[i])
		}
	}
	slices.SortFunc(inOrder, func(a, b *piece) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.offset, b.offset)) })
	for _, p := range inOrder {
		if len(plan.requests) == 0 || !sizes.canExtend(plan.requests[len(plan.requests)-1], *p) {
			plan.requests = append(plan.requests, &request{offset: p.offset})
		}
		r := plan.requests[len(plan.requests)-1]
		added := p.end() - r.offset - r.size
		r.size += added
		plan.size += added
		r.users++
		p.request = r
	}
	plan.pieces = append(plan.pieces, columns)
}

func (s fetchSizes) canExtend(r *request, p piece) bool {
	gap := p.offset - r.offset - r.size
	return gap >= 0 && gap <= s.gap && p.end()-r.offset <= s.largest
}
