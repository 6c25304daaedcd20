// Package binlog decodes the binary log of MySQL and MariaDB, without allocating for a row.
//
// It stands in place of go-mysql's replication package (v1.16.0) for two measured reasons:
//
//   - CPU time. A whole "sync --by log" of 100,000 updates, of 10 columns, from MySQL 9.6 to
//     PostgreSQL took 1.32 times as long with that package: 1.31 against 1.00 seconds of user and
//     system time, as the median of 7 alternating pairs of runs. It boxes each value, and builds
//     strings for decimals and times.
//   - Memory. It expands a compressed transaction whole, where Splitter streams it. To pass over
//     one of 200 MB under --memory 128MB, the process peaked at 239 MB against 29 MB.
package binlog
