package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift"
)

// twoArguments does not repeat the arguments, which may hold passwords.
func twoArguments(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("%s takes two tables but was given %d, as in: rowdrift %s -k KEY", cmd.Name(), len(args), cmd.Use)
	}
	return nil
}

// flagsIn returns the names of the flags that a message speaks of.
func flagsIn(message string) (names []string) {
	for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(message, -1) {
		names = append(names, flag[2:])
	}
	return names
}

func registerColumnFlags(flags *pflag.FlagSet, options *rowdrift.DiffOptions, defaultKey, pair string) {
	flags.VarP(&namesValue{&options.Key}, "key", "k", "the `columns` that identify a row, joined by commas (default: "+defaultKey+")")
	flags.Var(&namesValue{&options.Columns}, "columns", "compare only these `columns`")
	flags.Var(&namesValue{&options.Ignore}, "ignore", "do not compare these `columns`")
	flags.Var(&pairsValue{&options.Rename}, "rename", "pair columns of different names, as `"+pair+"`")
}

func registerFileFlags(flags *pflag.FlagSet, files *rowdrift.FileOptions) {
	flags.StringVar(&files.Delimiter, "delimiter", "", "the `character` between cells, or \"tab\" (default: detected)")
	flags.StringVar(&files.Encoding, "encoding", "", "the `name` of the files' encoding, such as windows-1252; a byte-order mark overrules it (default: utf-8)")
	flags.Func("null", "the unquoted `text` that means NULL, such as '' or '\\N' (default: NULL equals empty text)", func(marker string) error {
		files.Null = &marker
		return nil
	})
	flags.BoolVar(&files.NoHeader, "no-header", false, "the first line is a row; the columns are column1, column2, ...")
	flags.Func("skip-rows", "the `number` of lines above the header (default: detected)", func(text string) error {
		lines, err := strconv.Atoi(text)
		files.SkipRows = &lines
		if err != nil {
			return errors.New("give a whole number")
		}
		return nil
	})
	registerStyleFlags(flags, &files.DateOrder, &files.DecimalComma)
}

func registerStyleFlags(flags *pflag.FlagSet, dateOrder *string, decimalComma **bool) {
	flags.StringVar(dateOrder, "date-order", "", "the `order` of 03/04/2026: dmy or mdy (default: settled by the column)")
	flags.BoolFunc("decimal-comma", "numbers are written as 1.234,5; with =false, as 1,234.5 (default: settled by the column)", func(text string) error {
		comma, err := strconv.ParseBool(text)
		*decimalComma = &comma
		if err != nil {
			return errors.New("give true or false")
		}
		return nil
	})
}

// namesValue is a flag that lists columns. It may be repeated, and a name that
// holds a comma is quoted as in CSV.
type namesValue struct{ names *[]string }

func (v *namesValue) String() string { return strings.Join(*v.names, ",") }
func (v *namesValue) Type() string   { return "columns" }

func (v *namesValue) Set(text string) error {
	names, err := splitList(text)
	*v.names = append(*v.names, names...)
	return err
}

func splitList(text string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.LazyQuotes = true
	lines, err := reader.ReadAll()
	if err != nil || len(lines) != 1 {
		return nil, errors.New(`give one or more names joined by commas, with "quotes" around any that holds a comma or a line end`)
	}
	return lines[0], nil
}

// pairsValue is a flag that lists name=value pairs in the same way.
type pairsValue struct{ pairs *map[string]string }

func (v *pairsValue) String() string { return "" }
func (v *pairsValue) Type() string   { return "pairs" }

func (v *pairsValue) Set(text string) error {
	pairs, err := splitList(text)
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("%q has no '='; give pairs such as a=b,c=d", pair)
		}
		if err := setOnce(v.pairs, name, value); err != nil {
			return err
		}
	}
	return err
}
