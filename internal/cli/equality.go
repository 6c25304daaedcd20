package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

func registerEqualityFlags(flags *pflag.FlagSet, options *rowdrift.DiffOptions) {
	flags.Func("type", "compare columns as these types, as `column=type`: decimal, date, timestamp, boolean, json, text, ...", func(text string) error {
		return eachSetting(text, func(column, name string) error { return setType(options, column, name) })
	})
	flags.Func("tolerance", "numbers within this `distance` are equal: 0.01, or amount=0.01 for one column", func(text string) error {
		return eachSetting(text, func(column, distance string) error { return setTolerance(options, column, distance) })
	})
	flags.Func("time-precision", "cut times to this `unit`: s, ms, us or ns", func(text string) (err error) {
		options.TimePrecision, err = parsePrecision(text)
		return err
	})
	flags.Func("timezone", "the `zone` of timestamps that have none, such as UTC, Europe/Paris or +03:00", func(text string) (err error) {
		options.Timezone, err = value.ZoneNamed(text)
		return err
	})
	flags.Func("zero-dates", "the `meaning` of 0000-00-00: value or null (default: value)", func(text string) error {
		options.ZeroDatesAreNull = strings.EqualFold(text, "null")
		if !options.ZeroDatesAreNull && !strings.EqualFold(text, "value") {
			return errors.New("give null or value")
		}
		return nil
	})
	flags.BoolVar(&options.Trim, "trim", false, "ignore white space around text, in keys too")
	flags.BoolVar(&options.IgnoreCase, "ignore-case", false, "ignore letter case, in keys too")
	flags.BoolVar(&options.Normalize, "normalize", false, "ignore the Unicode form and the kind of line ends within text, in keys too")
}

// eachSetting visits a list of column=setting. A lone setting has no column.
func eachSetting(text string, visit func(column, setting string) error) error {
	items, err := splitList(text)
	for _, item := range items {
		at := strings.LastIndexByte(item, '=')
		if err := visit(item[:max(at, 0)], item[at+1:]); err != nil {
			return err
		}
	}
	return err
}

func setType(options *rowdrift.DiffOptions, column, name string) error {
	if column == "" {
		return errors.New("give pairs such as amount=decimal,day=date")
	}
	kind, known := value.KindNamed(name)
	if !known {
		var names []string
		for kind := table.Text; kind <= table.Binary; kind++ {
			names = append(names, kind.String())
		}
		return fmt.Errorf("unknown type %q; %s The types are %s", name, display.Suggest(name, names), strings.Join(names, ", "))
	}
	return setOnce(&options.Types, column, kind)
}

func setTolerance(options *rowdrift.DiffOptions, column, distance string) error {
	if column != "" {
		return setOnce(&options.Tolerances, column, distance)
	}
	if options.Tolerance != "" || distance == "" {
		return errors.New("give one distance for all columns, with a decimal point, and any others as amount=0.01")
	}
	options.Tolerance = distance
	return nil
}

func setOnce[T any](settings *map[string]T, name string, setting T) error {
	if _, repeated := (*settings)[name]; repeated {
		return fmt.Errorf("%q is named twice; name it once", name)
	}
	if *settings == nil {
		*settings = map[string]T{}
	}
	(*settings)[name] = setting
	return nil
}

func parsePrecision(text string) (time.Duration, error) {
	units := map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "µs": time.Microsecond, "ns": time.Nanosecond}
	if unit, known := units[strings.ToLower(text)]; known {
		return unit, nil
	}
	digits, err := strconv.Atoi(text)
	if err != nil || digits < 0 || digits > 9 {
		return 0, errors.New("give s, ms, us or ns, or the digits of a second from 0 to 9")
	}
	unit := time.Second
	for range digits {
		unit /= 10
	}
	return unit, nil
}
