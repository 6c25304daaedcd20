package history

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// CheckFormats are those of [History.WriteCheck].
var CheckFormats = []string{"text", "csv", "jsonl", "stats", "parquet", "xlsx"}

// WriteCheck checks the whole history, whatever the limit, and writes its faults.
func (h *History) WriteCheck(ctx context.Context, out io.Writer, options output.Options) (table.HistoryCheck, error) {
	switch options.Format {
	case "text":
		return h.printFaults(ctx, newPrinter(out, options), options.Limit)
	case "stats":
		totals, err := h.Check(ctx, nil)
		if err != nil {
			return totals, err
		}
		return totals, writeJSON(out, totals)
	}
	return h.listFaults(ctx, out, options)
}

func writeJSON[T any](out io.Writer, document T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// firstFaults passes on the faults up to a limit, or all for 0.
func firstFaults(limit int64, found func(table.Fault) error) func(table.Fault) error {
	var count int64
	return func(fault table.Fault) error {
		count++
		if limit > 0 && count > limit {
			return nil
		}
		return found(fault)
	}
}

func (h *History) printFaults(ctx context.Context, p printer, limit int64) (table.HistoryCheck, error) {
	lastKey := ""
	totals, err := h.Check(ctx, firstFaults(limit, func(fault table.Fault) error {
		if key := describeKey(fault.Columns, fault.Key); key != lastKey {
			p.line(p.paint(bold, key))
			lastKey = key
		}
		place := ""
		if fault.Line > 0 {
			place = ", " + display.Escape(h.info.Place(fault.Line))
		}
		p.line("  " + p.paint(red, string(fault.Kind)) + place + ": " + display.Escape(fault.Detail))
		return nil
	}))
	if err != nil {
		return totals, err
	}
	if limit > 0 && totals.Faults > limit {
		p.line("\n… and " + display.Counted(totals.Faults-limit, "more fault") + " not shown; --limit 0 shows all.")
	}
	if totals.Faults > 0 {
		p.line("")
	}
	p.line(display.Escape(h.Name()) + ": " + describeTotals(totals))
	return totals, p.Flush()
}

func describeTotals(totals table.HistoryCheck) string {
	scope := " in " + display.Counted(totals.Versions, "version") + " of " + display.Counted(totals.Keys, "key")
	if totals.Faults == 0 {
		return "no faults" + scope
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(totals.Kinds)) {
		kinds = append(kinds, display.Count(totals.Kinds[kind])+" "+string(kind))
	}
	return display.Counted(totals.Faults, "fault") + scope + ": " + strings.Join(kinds, ", ")
}

// listFaults writes a row for each fault: its kind, the version's key, start and end, its line, and the detail.
func (h *History) listFaults(ctx context.Context, out io.Writer, options output.Options) (totals table.HistoryCheck, err error) {
	columns := []source.Column{{Name: "_fault"}}
	for _, column := range slices.Concat(h.plan.Shape.Schema.Key, []int{h.layout.from, h.layout.to}) {
		name := h.info.Columns[column].Name
		// One more underscore keeps the table's names apart from those of the fault's own fields.
		if bare := strings.TrimLeft(name, "_"); bare != name && slices.Contains([]string{"fault", "line", "detail"}, bare) {
			name = "_" + name
		}
		columns = append(columns, source.Column{Name: name, Kind: h.info.Columns[column].Kind, Mixed: true})
	}
	columns = append(columns, source.Column{Name: "_line", Kind: table.Integer}, source.Column{Name: "_detail"})
	limit := options.Limit
	options.Limit = 0
	each := func(ctx context.Context, visit func([]byte) error) (err error) {
		totals, err = h.Check(ctx, firstFaults(limit, func(fault table.Fault) error { return visit(faultRecord(fault)) }))
		return err
	}
	if err := output.WriteListing(ctx, out, output.Listing{Shape: output.ShapeOfColumns(columns), Each: each, IsReport: true}, options); err != nil {
		return totals, err
	}
	if limit > 0 && totals.Faults > limit {
		options.Notify("--limit left " + display.Counted(totals.Faults-limit, "fault") + " out of the output")
	}
	return totals, nil
}

func faultRecord(fault table.Fault) []byte {
	raw := []byte(fault.Kind + ",")
	for _, cell := range slices.Concat(fault.Key, table.Row{fault.From, fault.To}) {
		raw = append(record.AppendCell(raw, source.AppendMixed(nil, cell.Kind(), []byte(cell.Text())), cell.IsNull()), ',')
	}
	if fault.Line > 0 {
		raw = strconv.AppendInt(raw, fault.Line, 10)
	}
	return record.AppendCell(append(raw, ','), []byte(fault.Detail), false)
}
