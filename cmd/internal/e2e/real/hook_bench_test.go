//go:build real

package real

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkHook times the hook's whole process on an allowed command, in turns with an empty Node program.
// The transcript is a long session's, of which the hook reads the end.
func BenchmarkHook(b *testing.B) {
	node, err := exec.LookPath("node")
	if err != nil {
		b.Skip("node is not on PATH")
	}
	assent, w := binary(b), newWorkspace(b, "claude")
	connection, transcript := filepath.Join(w.home, "connection.yaml"), filepath.Join(w.home, "transcript.jsonl")
	must(b, os.WriteFile(connection, fmt.Appendf(nil, "{url: %q, agent: ci, token: %s}", w.replica.URL, workspaceToken), 0o600))
	line := `{"type": "user", "message": {"content": "` + strings.Repeat("earlier ", 250) + `"}}` + "\n"
	must(b, os.WriteFile(transcript, bytes.Repeat([]byte(line), 5000), 0o600))

	var hook, hookCPU, empty, emptyCPU []time.Duration
	timed := func(cmd *exec.Cmd, wall, cpu *[]time.Duration) string {
		began := time.Now()
		out, err := cmd.Output()
		must(b, err)
		*wall, *cpu = append(*wall, time.Since(began)), append(*cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		return string(out)
	}
	for n := 0; b.Loop(); n++ {
		cmd := exec.Command(assent, "hook", "claude", "--connection", connection)
		cmd.Stdin = strings.NewReader(encoded(fields{
			"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": w.folder, "transcript_path": transcript,
			"tool_use_id": fmt.Sprint("toolu_", n), "tool_name": "Bash", "tool_input": fields{"command": fmt.Sprintf("git log -%d | head", n+1)},
		}))
		if out := timed(cmd, &hook, &hookCPU); !strings.Contains(out, `"allow"`) {
			b.Fatal(out)
		}
		timed(exec.Command(node, "-e", ""), &empty, &emptyCPU)
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(hook), "hook-ms")
	b.ReportMetric(median(empty), "node-ms")
	b.ReportMetric(median(hook)/median(empty), "ratio")
	b.ReportMetric(median(hookCPU)/median(emptyCPU), "cpu-ratio")
}
