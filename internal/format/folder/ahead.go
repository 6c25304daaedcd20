package folder

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/source"
)

// mostAhead bounds the remote files that are open before their turn.
const mostAhead = 16

// Fetcher is a file that can fetch its rows before they are asked for.
type Fetcher interface {
	// FetchAhead returns the bytes that the file needs, and starts to fetch them if they fit in room.
	FetchAhead(room int64) int64
}

// ahead is the state of opening and fetching the files after the current one.
type ahead struct {
	// next is the first part that has not been considered.
	next int
	// room is the bytes for all the rows that are fetched ahead.
	room int64
}

// opening is a call of a part's Open. It has its result once done is closed.
type opening struct {
	done chan struct{}
	rows source.Table
	err  error
}

func (t *Table) openAhead(ctx context.Context) {
	for ; t.ahead.next < min(t.current+1+mostAhead, len(t.parts)); t.ahead.next++ {
		p := t.parts[t.ahead.next]
		if !p.OpensAhead {
			continue
		}
		o := &opening{done: make(chan struct{})}
		lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
		p.cancel = cancel
		p.opening = o
		go func() {
			defer close(o.done)
			o.rows, o.err = t.openNow(lifetime, p)
		}()
	}
}

func (t *Table) openNow(ctx context.Context, p *part) (source.Table, error) {
	rows, err := p.Open(ctx)
	if err == nil {
		rows.Info().LeaveUnread(t.skipped)
	}
	return rows, err
}

// open returns the rows of the part whose turn it is.
func (t *Table) open(ctx context.Context, p *part) (source.Table, error) {
	o := p.opening
	if o == nil {
		return t.openNow(ctx, p)
	}
	select {
	case <-o.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if o.err != nil {
		return nil, o.err
	}
	p.opening = nil
	return o.rows, nil
}

// fetchAhead lets the next files fetch their rows, in their order, as far as they are open and fit the room.
func (t *Table) fetchAhead() {
	room := t.ahead.room
	for _, p := range t.parts[t.current+1 : t.ahead.next] {
		if p.opening == nil || room <= 0 {
			return
		}
		select {
		case <-p.opening.done:
			room -= fetchAhead(p.opening.rows, room)
		default:
			return
		}
	}
}

func fetchAhead(rows source.Table, room int64) int64 {
	if fetcher, ok := rows.(Fetcher); ok {
		return fetcher.FetchAhead(room)
	}
	return 0
}

// closeAhead ends all requests, and closes the files whose turn has not come.
func (t *Table) closeAhead() (err error) {
	for _, p := range t.parts {
		if p.cancel != nil {
			p.cancel()
		}
	}
	for _, p := range t.parts {
		if o := p.opening; o != nil {
			<-o.done
			if o.err == nil {
				err = errors.Join(err, o.rows.Close())
			}
			p.opening = nil
		}
	}
	return err
}
