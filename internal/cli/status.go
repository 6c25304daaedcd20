package cli

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/display"
)

func newStatus(messages *console) *cobra.Command {
	options := rowdrift.StatusOptions{Notify: messages.note}
	list := listing[rowdrift.TargetStatus]{
		header: []string{"table", "scd", "by", "position", "last run", "inserted", "updated", "deleted", "source"},
		cells: func(s rowdrift.TargetStatus) []string {
			scd := "-"
			position := s.Position
			if s.SCD != 0 {
				scd = strconv.Itoa(s.SCD)
			}
			if s.Slot != "" {
				position = strings.TrimSpace(position + " (unfinished copy, slot " + s.Slot + ")")
			}
			return []string{
				s.Schema + "." + s.Table, scd, string(s.By), cmp.Or(position, "-"), s.LastRun.Format(time.RFC3339),
				display.Count(s.Inserted), display.Count(s.Updated), display.Count(s.Deleted), cmp.Or(s.Source, "-"),
			}
		},
	}
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show the position and the last run of each sync",
		Long:  "Show what sync and apply have on record for TARGET, which is a database or one table in it.",
		Example: `  rowdrift status warehouse.db
  rowdrift status postgres://dw/db#orders --format json`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("status takes one database or table, as in: rowdrift status warehouse.db")
			}
			all, err := rowdrift.StatusWith(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			if len(all) == 0 {
				messages.note("no run into this database is on record")
			}
			if slices.ContainsFunc(all, func(s rowdrift.TargetStatus) bool { return s.Slot != "" }) {
				messages.note("the slot of an unfinished copy holds the source's log back; unless that sync is running, run it again, or rowdrift detach")
			}
			return list.print(all)
		},
	}
	list.register(cmd)
	registerTimeout(cmd.Flags(), &options.Timeout)
	return cmd
}
