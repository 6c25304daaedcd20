package cluster

import (
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/value"
)

func (m *merge) Stored(column int) string { return m.stored(column).SQL }

func (m *merge) Incoming(column int) string {
	return m.cluster.dialect.Convert(m.incoming(column), &m.Columns[column].Column)
}

func (m *merge) Changed(column int) string { return changedName(column) }

func (m *merge) ChangeTime() string { return m.timeLiteral(m.TimeOf(time.Time{})) }

func (m *merge) OpenEnd() string {
	if m.openEnd().IsZero() {
		return "NULL"
	}
	return m.timeLiteral(m.openEnd())
}

func (m *merge) openEnd() time.Time {
	at, _ := value.ParseTime([]byte(m.Settings.History.OpenEnd))
	return at
}

func (m *merge) NotBeforeLast(time string) string {
	return fmt.Sprintf("GREATEST(%[1]s, COALESCE(latest, %[1]s))", time)
}

func (m *merge) Flag(column int, isTrue bool) string {
	var arena []byte
	return m.cluster.dialect.Text(string(mapping.FlagCell(&arena, &m.Columns[column].Column, isTrue).Text))
}

func (m *merge) Cast(column int, value string) string {
	return "CAST(" + value + " AS " + m.Columns[column].Declared + ")"
}
