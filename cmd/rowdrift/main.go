// Command rowdrift finds what changed between two tables.
//
// The certificate that SQL Server makes for itself often has a negative serial number.
//
//go:debug x509negativeserial=1
package main

import (
	"os"
	_ "time/tzdata" // --timezone must work where the system has no zones

	"github.com/rowdrift/rowdrift/internal/cli"
)

func main() { os.Exit(cli.Main()) }
