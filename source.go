package rowdrift

import (
	"io"
	"iter"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/table"
)

// Source names a table to read.
type Source struct{ table job.Table }

// Address names a table as the command line does: "a.csv", "a.tsv.gz",
// "a.txt?delimiter=|", a folder, a pattern such as "parts/*.parquet", a Delta
// table such as "orders?version=3", an Iceberg table such as
// "iceberg://host:8181#sales.orders?snapshot=audit", or "-" for standard input.
// A path may be a URL with s3://, az://, gs:// or https://, whose credentials come
// from the environment.
func Address(address string) Source {
	return Source{job.Table{Address: address}}
}

// Reader is a file whose content comes from r. The address gives it a name for
// messages, and may carry its format and options. After a failure or a
// cancellation, one call to r.Read may still be pending.
func Reader(address string, r io.Reader) Source {
	return Source{job.Table{Address: address, Reader: r}}
}

// Records is a table of text in memory, whose first record names the columns. It
// is read as a CSV file is: empty text equals NULL unless FileOptions.Null names
// another text, and a cell takes the type of the column that it is compared with.
// The name is for messages.
func Records(name string, records [][]string) Source {
	return Source{job.Records(name, records)}
}

// Rows is a table of typed values that a program produces. Of the schema, the
// columns' names and kinds are used, and the key. Each value's text is read as its
// column's kind. The rows are pulled on another goroutine, and each may be reused
// once it was yielded. An error ends the call, and is never taken for the table's end.
// Each call that reads the table, and each pass of [Follow], ranges over the rows anew.
func Rows(name string, schema table.Schema, rows iter.Seq2[table.Row, error]) Source {
	return Source{job.Rows(name, schema, rows)}
}

// FileOptions say how to read every text file of a call, unless its address says
// otherwise. What they leave open is detected.
type FileOptions struct {
	// Delimiter is one ASCII character, or "tab".
	Delimiter string
	// Encoding is an IANA name, such as "utf-16le" or "windows-1252". It is never
	// detected: the default is UTF-8, and a byte-order mark overrules it.
	Encoding string
	// Null is the unquoted cell that means NULL. Without one, NULL equals empty text.
	Null *string
	// NoHeader makes the first line a row, and names the columns column1, column2 and so on.
	NoHeader bool
	// SkipRows is the number of lines above the header.
	SkipRows *int
	// DateOrder is "dmy", "mdy" or "ymd", and DecimalComma says whether 1,234 has a
	// fraction. They matter where text is read as dates or numbers.
	DateOrder    string
	DecimalComma *bool

	// MoreNulls are further cells that mean NULL.
	MoreNulls []string
	// HeaderRows is the number of rows that the header takes, such as 2 with a row of units.
	// The first has the names. Without it, a header or a first row that may be something else is an error.
	HeaderRows *int
	// SkipFooter is the number of lines after the last row. Without it, a totals row or a
	// line such as "(3 rows)" is an error; 0 says that it is data.
	SkipFooter *int
	// RepeatedHeaders is "skip" or "keep", for a row that repeats the header. By default
	// it is skipped if the table has a column of numbers or dates, and is otherwise an error.
	RepeatedHeaders string
	// RepeatedNames lets a column's name repeat. The second Amount is called Amount_2.
	RepeatedNames bool
	// Quote is the character around a cell, or "none" if quotes are data. The default is the double quote.
	Quote string
	// Escape is a character, such as a backslash, that makes the quote, the delimiter or the line end after it data.
	Escape string
	// Comment is the text that starts a line which is left out.
	Comment string
	// SkipSpaces says whether the spaces after a delimiter are no part of the cell.
	SkipSpaces *bool
	// ShortRows lets a row lack its last cells, which are then NULL.
	ShortRows bool
}
