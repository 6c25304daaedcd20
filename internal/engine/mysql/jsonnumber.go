package mysql

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// checkJSONNumbers fails for a document with a number that MySQL's json type would round.
// That keeps a number as an integer of 64 bits, or else as a double.
func checkJSONNumbers(column *engine.Column, document []byte) error {
	if !hasLongNumber(document) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			// The server reports a document that is malformed.
			return nil
		}
		if number, ok := token.(json.Number); ok && !survivesInJSON(string(number)) {
			return engine.FitError(column, "has the number "+string(number)+", which would be rounded")
		}
	}
}

// hasLongNumber is a quick test for more digits in a row than every double keeps.
func hasLongNumber(document []byte) bool {
	const safeDigits = 15
	digits := 0
	for _, b := range document {
		switch {
		case '0' <= b && b <= '9':
			digits++
		case b != '.':
			digits = 0
		}
		if digits > safeDigits {
			return true
		}
	}
	return false
}

func survivesInJSON(number string) bool {
	_, signedErr := strconv.ParseInt(number, 10, 64)
	_, unsignedErr := strconv.ParseUint(number, 10, 64)
	if signedErr == nil || unsignedErr == nil {
		return true
	}
	double, err := strconv.ParseFloat(number, 64)
	stored := value.AppendCanonical(nil, table.JSON, strconv.AppendFloat(nil, double, 'e', -1, 64))
	return err == nil && bytes.Equal(stored, value.AppendCanonical(nil, table.JSON, []byte(number)))
}
