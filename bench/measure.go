package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// command is a program and its arguments.
type command []string

// run sends the command's output to stdout, or discards it if that is nil. It
// calls watch, if set, with the process id and a channel that closes at the end.
func (b *bench) run(c command, stdout io.Writer, watch func(pid int, ended <-chan struct{})) error {
	cmd := exec.CommandContext(b.ctx, c[0], c[1:]...)
	var stderr bytes.Buffer
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	var err error
	ended := make(chan struct{})
	go func() {
		err = cmd.Wait()
		close(ended)
	}()
	if watch != nil {
		watch(cmd.Process.Pid, ended)
	}
	<-ended
	// Differs exit with 1 when they find changes.
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() == 1 && stderr.Len() == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w: %s", filepath.Base(c[0]), err, stderr.Bytes())
}

// medians times the jobs in turn, so that a noisy minute slows them all.
func (b *bench) medians(jobs ...func() error) ([]time.Duration, error) {
	times := make([][]time.Duration, len(jobs))
	for range b.runs {
		for i, job := range jobs {
			start := time.Now()
			if err := job(); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	return mediansOf(times), nil
}

func mediansOf(times [][]time.Duration) (medians []time.Duration) {
	for _, some := range times {
		slices.Sort(some)
		medians = append(medians, some[len(some)/2])
	}
	return medians
}

// job runs a command and discards its output.
func (b *bench) job(c command) func() error { return func() error { return b.run(c, nil, nil) } }

// tally groups lines of output by their first byte. It counts each group, and sums
// the hashes of the rest of its lines.
type tally struct {
	lines [256]int
	sums  [256]uint64
}

func (t *tally) counts() counts { return counts{t.lines['I'], t.lines['U'], t.lines['D']} }

var lineSeed = maphash.MakeSeed()

func (b *bench) tally(c command) (t tally, err error) {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(b.run(c, writer, nil)) }()
	scanner := bufio.NewScanner(reader)
	for scanner.Scan() {
		if line := scanner.Bytes(); len(line) > 0 {
			t.lines[line[0]]++
			t.sums[line[0]] += maphash.Bytes(lineSeed, line[1:])
		}
	}
	return t, scanner.Err()
}

// firstBytes counts the command's lines of output by their first byte.
func (b *bench) firstBytes(c command) ([256]int, error) {
	t, err := b.tally(c)
	return t.lines, err
}

// checkOps fails unless the command writes the wanted numbers of I, U and D lines.
func (b *bench) checkOps(c command, want counts) error {
	t, err := b.tally(c)
	if err == nil && t.counts() != want {
		return fmt.Errorf("%s found %+v, but the tables were made with %+v", c[0], t.counts(), want)
	}
	return err
}

// peakAnonymous runs a command and samples its anonymous memory, in bytes.
func (b *bench) peakAnonymous(c command, stdout io.Writer) (peak int64, err error) {
	err = b.run(c, stdout, func(pid int, ended <-chan struct{}) {
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			if _, after, found := bytes.Cut(status, []byte("RssAnon:")); found {
				kilobytes, _ := strconv.ParseInt(string(bytes.Fields(after)[0]), 10, 64)
				peak = max(peak, kilobytes<<10)
			}
			select {
			case <-ended:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	})
	return peak, err
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", 1000*d.Seconds()) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.1fx", a.Seconds()/b.Seconds()) }

func megabytes(size int64) string { return fmt.Sprintf("%.0f MB", float64(size)/(1<<20)) }

// timeChecked times one run whose output is counted, for commands too slow to repeat.
func (b *bench) timeChecked(c command, want counts) (string, error) {
	start := time.Now()
	err := b.checkOps(c, want)
	return fmt.Sprintf("%.1f s", time.Since(start).Seconds()), err
}
