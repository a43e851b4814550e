package bench

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// measureCalls calls a function in the benchmark's loop. It reports and returns the median processor time, in seconds.
func measureCalls(b *testing.B, call func()) float64 {
	var seconds []float64
	for b.Loop() {
		// The heap holds the simulated cloud too. A collection that earlier work has brought near must not count for this call.
		b.StopTimer()
		runtime.GC()
		b.StartTimer()
		before := processorTime(b)
		call()
		seconds = append(seconds, (processorTime(b) - before).Seconds())
	}
	b.ReportMetric(median(seconds), "cpu-s")
	return median(seconds)
}

// processorTime is what this process has used so far.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measureCommands runs a command in the benchmark's loop. It reports the medians of its processor time and of its peak memory,
// and returns the first, in seconds.
func measureCommands(b *testing.B, next func() *exec.Cmd) float64 {
	var seconds, peaks []float64
	for b.Loop() {
		b.StopTimer()
		cmd := next()
		b.StartTimer()
		require.NoError(b, cmd.Start())
		// The peak that the kernel reports at a child's exit is never below that of the process which started it.
		var peak float64
		for now := peakMB(cmd.Process.Pid); now > 0; now = peakMB(cmd.Process.Pid) {
			peak = now
			time.Sleep(time.Millisecond)
		}
		require.NoError(b, cmd.Wait())
		seconds = append(seconds, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
		peaks = append(peaks, peak)
	}
	b.ReportMetric(median(seconds), "cpu-s")
	b.ReportMetric(median(peaks), "peak-MB")
	return median(seconds)
}

// peakMB is the most memory that a running process has held, or 0 once it has ended. It includes the pages of the program's own file.
func peakMB(pid int) float64 { return statusMB(pid, "VmHWM") }

// privateMB is the memory that a running process holds now, without the pages of files, which the kernel shares and can take back.
func privateMB(pid int) float64 { return statusMB(pid, "RssAnon") }

func statusMB(pid int, field string) float64 {
	var kilobytes float64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(value, &kilobytes)
	return kilobytes / 1000
}
