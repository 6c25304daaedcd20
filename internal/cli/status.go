package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
)

func newStatus(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show the position and the last run of each sync",
		Long:  "Show what sync and apply have on record for TARGET, which is a database or one table in it.",
		Example: `  rowdrift status warehouse.db
  rowdrift status postgres://dw/db#orders --format json`,
		Args: cobra.ArbitraryArgs,
	}
	spec := newSpec(cmd, job.CommandStatus)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("status takes one database or table, as in: rowdrift status warehouse.db")
		}
		spec.To.Address = args[0]
		return runStatus(cmd.Context(), messages, *spec)
	}
	return cmd
}

func runStatus(ctx context.Context, messages *console, spec job.Spec) error {
	spec.Notify = messages.note
	all, err := job.Status(ctx, spec)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		messages.note("no run into this database is on record")
	}
	if slices.ContainsFunc(all, func(s job.TargetStatus) bool { return s.Slot != "" }) {
		messages.note("the slot of an unfinished copy holds the source's log back; unless that sync is running, run it again, or rowdrift detach")
	}
	header := []string{"table", "scd", "by", "position", "last run", "inserted", "updated", "deleted", "source"}
	return printList(all, spec.Output.FormatName(), header, statusCells)
}

func statusCells(s job.TargetStatus) []string {
	scd := "-"
	if s.SCD != 0 {
		scd = strconv.Itoa(s.SCD)
	}
	position := s.Position
	if s.Slot != "" {
		position = strings.TrimSpace(position + " (unfinished copy, slot " + s.Slot + ")")
	}
	return []string{
		s.Schema + "." + s.Table, scd, s.By, cmp.Or(position, "-"), s.LastRun.Format(time.RFC3339),
		display.Count(s.Inserted), display.Count(s.Updated), display.Count(s.Deleted), cmp.Or(s.Source, "-"),
	}
}
