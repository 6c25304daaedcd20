package cli

import "github.com/spf13/cobra"

func commands(messages *console) []*cobra.Command {
	return []*cobra.Command{
		newDiff(messages),
		newSync(messages),
		newApply(messages),
		newRebuild(messages),
		newStatus(messages),
		newDetach(messages),
		newRun(messages),
		newSubscription(messages),
	}
}
