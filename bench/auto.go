package main

import (
	"fmt"
	"slices"
)

// autoStrategy times --strategy auto beside the two that it chooses from within one PostgreSQL, which has the table base.
func (b *bench) autoStrategy(p *postgres, cases ...pair) error {
	cases = slices.DeleteFunc(cases, func(c pair) bool { return !b.wants(c.name) })
	if len(cases) == 0 {
		return nil
	}
	printHeading(fmt.Sprintf("`--strategy auto` within one PostgreSQL, on %d rows, median of %d runs", b.rows, b.runs),
		"Case", "auto", "local", "join", "Times as long as the faster")
	for _, c := range cases {
		var jobs []func() error
		for _, strategy := range []string{"auto", "local", "join"} {
			diff := append(b.diff(p.address(c.older.name), p.address(c.newer.name)), "--strategy", strategy)
			if err := b.checkOps(diff, c.want()); err != nil {
				return err
			}
			jobs = append(jobs, b.job(diff))
		}
		times, err := b.medians(jobs...)
		if err != nil {
			return err
		}
		printRow(c.name, seconds(times[0]), seconds(times[1]), seconds(times[2]), fmt.Sprintf("%.2f", times[0].Seconds()/min(times[1], times[2]).Seconds()))
	}
	return nil
}
