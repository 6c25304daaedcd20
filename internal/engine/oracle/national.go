package oracle

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/sijms/go-ora/v2/converters"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// The numbers of the character sets AL32UTF8 and AL16UTF16.
const (
	utf8Charset  = 873
	utf16Charset = 2000
)

// charsets are the converters that the driver is given. For nil it takes its own.
type charsets struct{ database, national converters.IStringConverter }

// usualCharsets suit a database whose own character set needs no correcting.
var usualCharsets = charsets{national: strictUTF16{converters.NewStringConverter(utf16Charset)}}

// charsetsFor chooses the converters for a database's two character sets.
//
// The driver has only these two, and takes the database's for any other set. Yet a LOB of
// multibyte characters travels in UTF-16, also where the national set is UTF8. In a database
// in UTF-8, that set can share the database's converter, so the other stays free for UTF-16.
func charsetsFor(database, national int) charsets {
	chosen := charsets{database: correctedConverter(database), national: usualCharsets.national}
	if national == cesu8Charset && database != cesu8Charset && database != utf8Charset {
		chosen.national = correctedConverter(national)
	}
	return chosen
}

// strictUTF16 decodes half of a surrogate pair as invalid UTF-8, which stops the read.
type strictUTF16 struct{ converters.IStringConverter }

func (s strictUTF16) Clone() converters.IStringConverter { return s }

func (strictUTF16) Decode(data []byte) string {
	return string(engine.AppendUTF16(nil, data, binary.BigEndian))
}

var errGarbledNCLOB = errors.New("the driver garbles an NCLOB under the national character set UTF8; name a query that converts it with TO_CLOB, or leaves it out")

// checkText fails if the driver garbles text. That includes a CLOB, because the state table has one.
func (s *session) checkText(ctx context.Context) error {
	if err := engine.CheckSample(s.sample); err != nil || s.nationalSet == utf16Charset {
		return err
	}
	lobs, err := engine.One(ctx, s, "SELECT TO_CLOB('ok'), TO_NCLOB('ok') FROM DUAL", 2)
	if err != nil {
		return err
	}
	if lobs[0] != "ok" {
		return errors.New("the driver garbles a CLOB under this database's character set and the national character set UTF8; export the table to a file")
	}
	s.garblesNCLOB = lobs[1] != "ok"
	return nil
}
