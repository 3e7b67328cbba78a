// Package browsertest opens a page in headless Chromium, at the size of a phone.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const (
	width  = 390
	height = 844

	// patience is long, so that only a wait that would never end runs out of it.
	patience = 2 * time.Minute
)

// Open loads url and returns the context for chromedp's actions. The browser
// ends with the test. Without Chromium the test is skipped or, when
// ASSENT_NO_SKIPS is set, fails.
func Open(t testing.TB, url string) context.Context {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findBrowser(t)),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root, it will not start otherwise
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, height, chromedp.EmulateScale(2)), chromedp.Navigate(url)); err != nil {
		t.Fatalf("opening %q: %v", url, err)
	}
	return ctx
}

func findBrowser(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const reason = "this browser test needs chromium on PATH"
	if os.Getenv("ASSENT_NO_SKIPS") != "" {
		t.Fatal(reason + ", and ASSENT_NO_SKIPS is set")
	}
	t.Skip(reason)
	return ""
}

// Screenshot writes what is on the screen to path, as a PNG at twice the size.
func Screenshot(t testing.TB, ctx context.Context, path string) { //nolint:revive // test helpers take t first
	t.Helper()
	png, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = os.WriteFile(path, png, 0o644)
	}
	if err != nil {
		t.Fatalf("saving a screenshot to %q: %v", path, err)
	}
}
