package equality

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// question is a column's unknown decimal mark or date order. The first unambiguous cell answers it for the whole
// column, including the rows above: 13/04/2026 shows that an earlier 03/04/2026 is in April.
type question struct {
	rule *rule
	kind table.Kind
	// ofCurrency asks for a key's first currency instead. No cell waits for that.
	ofCurrency bool
	// waiting is set once a cell's value depends on the answer.
	waiting bool
}

// finding is the evidence that some rows give on a question.
type finding struct {
	answer    value.Style
	currency  string
	ambiguous bool
}

func (f *finding) isAnswer() bool { return f.answer != value.Style{} || f.currency != "" }

func (p *Plan) questions(side Side) (open []question) {
	for _, r := range p.rules() {
		for _, kind := range r.sides[side].styledKinds {
			if r.sides[side].style().Open(kind) {
				open = append(open, question{rule: r, kind: kind})
			}
		}
		if r.awaitsCurrency() && r.sides[side].isText() {
			open = append(open, question{rule: r, ofCurrency: true})
		}
	}
	return open
}

// detectStyles looks for answers in one block. It stops at a malformed row, which the pass that reads the block
// reports.
func (p *Plan) detectStyles(side Side, data []byte, open []question) []finding {
	findings := make([]finding, len(open))
	var rows record.Scanner
	rows.Reset(data)
	row := p.NewRecord(side)
	cells := 0
	for i := range open {
		cells = max(cells, open[i].rule.cells[side]+1)
	}
	row.Expect(cells)
	left := len(open)
	for left > 0 && rows.Next(row) {
		for i := range open {
			found := &findings[i]
			if found.isAnswer() {
				continue
			}
			open[i].inspect(open[i].rule.cell(side, row), found)
			if found.isAnswer() {
				left--
			}
		}
	}
	return findings
}

func (q *question) inspect(c cell, found *finding) {
	switch {
	case q.ofCurrency:
		found.currency = q.rule.currencyOf(c)
	case c.kind == table.Text:
		answer, ambiguous := value.DetectStyle(q.kind, c.text)
		found.answer = answer
		found.ambiguous = found.ambiguous || ambiguous
	}
}

func (q *question) accept(side Side, found finding) {
	if q.ofCurrency {
		q.rule.plainCurrency.Admit(found.currency)
	}
	if q.rule.sides[side].MarkVaries {
		found.answer.Decimal = value.AnyMark
	}
	q.rule.sides[side].addStyle(found.answer)
	q.waiting = q.waiting || found.ambiguous
}

// detectInSample answers what it can from the table's sample, so that the plan can rely on those answers.
func (p *Plan) detectInSample(side Side) {
	if open := p.questions(side); len(open) > 0 {
		for i, found := range p.detectStyles(side, p.sampledRows(side), open) {
			open[i].accept(side, found)
		}
	}
}

// detectingTable inspects each block before it passes it on, as long as questions are open. If a block has an
// ambiguous cell, it holds that block back and reads ahead until the question is answered or the table ends.
type detectingTable struct {
	source.Table
	plan    *Plan
	side    Side
	workers int
	open    []question
	held    []heldBlock
	spool   *spill.File
	// spare has the buffers that the reader gave back.
	spare [][]byte
	// end is what the table returned after the held blocks.
	end error
}

type heldBlock struct {
	source.Block
	spooled spill.Extent
}

func (t *detectingTable) Next(ctx context.Context, block *source.Block, size int) error {
	if len(t.held) == 0 && t.end == nil {
		if len(t.open) == 0 {
			return t.Table.Next(ctx, block, size)
		}
		t.readAhead(ctx, block.LowMemory, size)
	}
	if len(t.held) == 0 {
		return t.end
	}
	next := t.held[0]
	t.held[0] = heldBlock{}
	t.held = t.held[1:]
	if next.spooled.Size > 0 {
		data, err := t.spool.Read(block.Buffer[:0], next.spooled)
		*block = source.Block{Data: data, Buffer: data}
		return err
	}
	t.giveBack(block.Buffer)
	*block = next.Block
	return nil
}

func (t *detectingTable) giveBack(buffer []byte) {
	if cap(buffer) > 0 && len(t.spare) < t.workers {
		t.spare = append(t.spare, buffer)
	}
}

func (t *detectingTable) readAhead(ctx context.Context, frugal bool, size int) {
	for {
		first := len(t.held)
		for range t.workers {
			block := source.Block{LowMemory: frugal}
			if last := len(t.spare) - 1; last >= 0 {
				block.Buffer = t.spare[last]
				t.spare = t.spare[:last]
			}
			t.end = t.Table.Next(ctx, &block, size)
			if t.end != nil {
				break
			}
			t.held = append(t.held, heldBlock{Block: block})
		}
		t.detectFrom(first)
		waiting := slices.ContainsFunc(t.open, func(q question) bool { return q.waiting })
		if waiting && t.end == nil {
			t.end = ctx.Err()
		}
		if !waiting || t.end != nil {
			return
		}
		if err := t.spoolFrom(first); err != nil {
			t.held = nil
			t.end = err
			return
		}
	}
}

// detectFrom inspects the held blocks from first on in parallel, and takes their answers in order.
func (t *detectingTable) detectFrom(first int) {
	blocks := t.held[first:]
	findings := make([][]finding, len(blocks))
	var workers sync.WaitGroup
	for i := range blocks {
		workers.Go(func() {
			block := &blocks[i].Block
			line := 0
			err := pipeline.Guard(func() (err error) {
				if block.Finish != nil {
					line, err = block.Finish(block)
				}
				block.Finish = nil
				if err == nil {
					findings[i] = t.plan.detectStyles(t.side, block.Data, t.open)
				}
				return err
			})
			if err != nil {
				block.Finish = func(*source.Block) (int, error) { return line, err }
			}
		})
	}
	workers.Wait()
	for i, found := range findings {
		if found == nil {
			// The reader stops at the failed block. Should it go on, it must get an error rather than io.EOF.
			t.held = t.held[:first+i+1]
			t.end = io.ErrUnexpectedEOF
			break
		}
		for j := range t.open {
			if q := &t.open[j]; q.isOpen(t.side) {
				q.accept(t.side, found[j])
			}
		}
	}
	t.open = slices.DeleteFunc(t.open, func(q question) bool { return !q.isOpen(t.side) })
}

func (q *question) isOpen(side Side) bool {
	if q.ofCurrency {
		return q.rule.awaitsCurrency()
	}
	return q.rule.sides[side].style().Open(q.kind)
}

func (t *detectingTable) spoolFrom(first int) error {
	for i := first; i < len(t.held); i++ {
		if block := t.held[i]; !block.Stable {
			extent, err := t.spool.Append(block.Data)
			if err != nil {
				return err
			}
			t.giveBack(block.Buffer)
			t.held[i] = heldBlock{spooled: extent}
		}
	}
	return nil
}
