package file

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/mapping"
)

// A column of numbers stores $5 as 5. A Parquet file has no state, so its metadata has the currency, or a later €5 would pass for equal.
const (
	currenciesKey     = "rowdrift.currencies"
	currenciesVersion = 1
)

type currencies struct {
	Version int               `json:"version"`
	Columns map[string]string `json:"columns"`
}

func isCurrencies(entry stored.KeyValue) bool { return entry.Key == currenciesKey }

func currenciesIn(metadata []stored.KeyValue) (map[string]string, error) {
	at := slices.IndexFunc(metadata, isCurrencies)
	if at < 0 {
		return map[string]string{}, nil
	}
	var found currencies
	if json.Unmarshal([]byte(metadata[at].Value), &found) != nil || found.Version != currenciesVersion {
		return nil, fmt.Errorf("its metadata %q is damaged, or from a later release; upgrade rowdrift, or delete the file", currenciesKey)
	}
	return found.Columns, nil
}

// withCurrencies overwrites the metadata that it is given.
func withCurrencies(metadata []stored.KeyValue, columns map[string]string) ([]stored.KeyValue, error) {
	metadata = slices.DeleteFunc(metadata, isCurrencies)
	if len(columns) == 0 {
		return metadata, nil
	}
	encoded, err := json.Marshal(currencies{Version: currenciesVersion, Columns: columns})
	return append(metadata, stored.KeyValue{Key: currenciesKey, Value: string(encoded)}), err
}

// resetsCurrencies reports whether a run has to replace the currencies on record, even if no row has changed.
func resetsCurrencies(m *mapping.Mapping) bool {
	return len(m.Target.CurrenciesOfFile) > 0 && !maps.Equal(m.Currencies(), m.Target.CurrenciesOfFile)
}
