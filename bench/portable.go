package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// portableSuite times the binary that was built without assembly against the usual one, on the cases of the csv suite.
func (b *bench) portableSuite() error {
	printHeading(fmt.Sprintf("The portable path on two CSV files of %d rows (narrow: ten times that), median of %d runs", b.rows, b.runs),
		"Case", "Portable", "With assembly", "Times as long")
	return b.each(slices.Concat(pairs(b.rows), shapes(b.rows)), func(p pair, older, newer string) error {
		arguments := command{"diff", older, newer, "-k", strings.Join(p.newer.layout.key(), ","), "--format", "csv"}
		portable := append(command{b.portable}, arguments...)
		usual := append(command{b.rowdrift}, arguments...)
		got, portableErr := b.tally(portable)
		want, usualErr := b.tally(usual)
		if err := errors.Join(portableErr, usualErr); err != nil {
			return err
		}
		if got != want || got.counts() != p.want() {
			return fmt.Errorf("the two wrote other rows: %+v and %+v, where the tables were made with %+v", got.counts(), want.counts(), p.want())
		}
		times, err := b.medians(b.job(portable), b.job(usual))
		if err == nil {
			printRow(p.name, seconds(times[0]), seconds(times[1]), fmt.Sprintf("%.2f", times[0].Seconds()/times[1].Seconds()))
		}
		return err
	})
}
