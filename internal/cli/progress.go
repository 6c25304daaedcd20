package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
)

func (c *console) eraseBar() {
	if c.barShown {
		_, _ = c.file.WriteString("\r\x1b[K")
		c.barShown = false
	}
}

// showProgress draws a bar for a run that takes long, until stop is called.
func (c *console) showProgress(progress func() (done, total int64)) (stop func()) {
	return c.show(func(elapsed time.Duration, width int) string {
		done, total := progress()
		return progressLine(done, total, elapsed, width)
	})
}

// showClock is showProgress for a run whose size is not known.
func (c *console) showClock(label string) (stop func()) {
	return c.show(func(elapsed time.Duration, width int) string {
		return display.Cut(label+"  "+elapsed.Truncate(time.Second).String(), width)
	})
}

func (c *console) show(line func(elapsed time.Duration, width int) string) (stop func()) {
	const delay, interval = 500 * time.Millisecond, 100 * time.Millisecond
	if c.quiet || !takesControls(c.file) {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for start, wait := time.Now(), delay; ; wait = interval {
			select {
			case <-stopped:
				return
			case <-time.After(wait):
				c.drawBar(line(time.Since(start), terminalWidth(c.file)-1))
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
		c.Lock()
		defer c.Unlock()
		c.eraseBar()
	}
}

func (c *console) drawBar(line string) {
	c.Lock()
	defer c.Unlock()
	if !c.barEnded {
		_, _ = c.file.WriteString("\r" + line + "\x1b[K")
		c.barShown = true
	}
}

func progressLine(done, total int64, elapsed time.Duration, width int) string {
	const megabyte = 1 << 20
	clock := elapsed.Truncate(time.Second).String()
	if total == 0 {
		return display.Cut(fmt.Sprintf("comparing  %s MB read  %s", display.Count(done/megabyte), clock), width)
	}
	label := "comparing"
	if done >= total {
		label = "finishing"
		done = total
	}
	figures := fmt.Sprintf("%3d%% of %s MB  %s", 100*done/total, display.Count(total/megabyte), clock)
	size := int64(max(min(width-len(label)-len(figures)-6, 30), 0))
	filled := int(size * done / total)
	return display.Cut(label+"  "+strings.Repeat("█", filled)+strings.Repeat("░", int(size)-filled)+"  "+figures, width)
}
