//go:build real

package real

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFrameworkExamplesRunOnlyWhatIsApproved(t *testing.T) {
	python := installed(t, "ASSENT_REAL_PYTHON")
	for _, name := range []string{"with_langgraph.py", "with_openai_agents.py"} {
		t.Run(name, func(t *testing.T) {
			example, err := filepath.Abs(filepath.Join(checkout, "examples/frameworks", name))
			must(t, err)
			w := newWorkspace(t, "mcp")
			for _, file := range []string{"approved.log", "declined.log", "draft.log", "edited.log"} {
				must(t, os.WriteFile(filepath.Join(w.folder, file), nil, 0o644))
			}
			start := func(paths ...string) (*oneStep, func() error) {
				model := startOneStep(t, each("delete_file", "path")(paths...)...)
				_, wait := w.start([]string{
					"OPENAI_BASE_URL=" + model.url + "/v1", "OPENAI_API_KEY=scripted", "OPENAI_AGENTS_DISABLE_TRACING=1",
					"ASSENT_URL=" + w.replica.URL, "ASSENT_AGENT=ci", "ASSENT_TOKEN=" + workspaceToken, "PYTHONDONTWRITEBYTECODE=1",
				}, python, example, "Tidy up.")
				return model, wait
			}

			model, wait := start("approved.log", "declined.log", "draft.log")
			approved, declined, draft := w.Card("approved.log"), w.Card("declined.log"), w.Card("draft.log")
			w.Tap(approved, "approve")
			w.Decline(declined, "the auditors need it")
			w.edit(draft, "path", "edited.log")
			must(t, wait())
			w.holds("declined.log", "draft.log")
			model.mustHaveHeard(t, "the auditors need it", "Deleted edited.log")
			w.proven(2)

			w.replica.Stop()
			model, wait = start("draft.log")
			must(t, wait())
			w.holds("declined.log", "draft.log")
			model.mustHaveHeard(t, "got no approval")
		})
	}
}
