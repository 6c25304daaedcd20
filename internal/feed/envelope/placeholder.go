package envelope

import (
	"crypto/md5" //nolint:gosec // Java derives a UUID from a name with it
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/internal/value"
)

const defaultPlaceholder = "__debezium_unavailable_value"

// placeholderForms formats the connector's unavailable.value.placeholder as each type of column has it:
// as text, as bytes, as an array of text, bytes, numbers or UUIDs, and as a map.
func placeholderForms(settings ...string) map[string]bool {
	forms := map[string]bool{}
	for _, setting := range settings {
		data := []byte(setting)
		if digits, isHex := strings.CutPrefix(setting, "hex:"); isHex {
			data, _ = hex.DecodeString(digits) // the options have been checked
		}
		if len(data) == 0 {
			continue
		}
		quoted := string(jsonwrite.AppendString(nil, data))
		encoded := base64.StdEncoding.EncodeToString(data)
		var numbers []string
		for _, b := range data {
			numbers = append(numbers, strconv.Itoa(int(int8(b))))
		}
		id := md5.Sum(data) //nolint:gosec // as above
		id[6] = id[6]&0x0f | 0x30
		id[8] = id[8]&0x3f | 0x80
		for _, form := range []string{
			string(data), encoded, base64.URLEncoding.EncodeToString(data), hex.EncodeToString(data),
			"[" + quoted + "]", `["` + encoded + `"]`, "[" + strings.Join(numbers, ",") + "]", `["` + string(value.AppendUUID(nil, id)) + `"]`,
			"{" + quoted + ":" + quoted + "}",
		} {
			forms[form] = true
		}
	}
	return forms
}
