package demo

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/assent-bot/assent/internal/testkit/browsertest"
)

// phone is the demo's page at 390 px. Elements are named by JavaScript expressions.
type phone struct {
	*visit
	browser context.Context
	// use works a control, by finger or by keyboard.
	use func(element string)
}

func openPhone(t *testing.T) *phone {
	v := begin(t, Options{})
	return &phone{visit: v, browser: browsertest.Open(t, v.slack.URL())}
}

func evaluate[T any](p *phone, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.browser, chromedp.Evaluate[T](expression))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p *phone) until(condition string) {
	p.t.Helper()
	if _, err := chromedp.Run(p.browser, chromedp.Poll[bool]("Boolean("+condition+")", chromedp.WithPollingTimeout(patience/2))); err != nil {
		p.keep("failure")
		p.t.Fatalf("waiting for %s: %v", condition, err)
	}
}

func (p *phone) press(keys string) {
	p.t.Helper()
	p.must(chromedp.Do(p.browser, chromedp.KeyEvent(keys)))
}

func (p *phone) hinted(hint string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`document.getElementById("banner").innerText.includes(%q)`, hint))
}

func button(action, showing string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("#feed [data-action=%s]")].find((b) => b.closest("article").innerText.includes(%q))`, action, showing)
}

func selected(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// touch taps the middle of an element, once nothing covers it and it has stopped moving.
func (p *phone) touch(element string) {
	p.t.Helper()
	p.until(`(() => {
		const e = ` + element + `;
		if (!e) return false;
		const box = e.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
		if (!e.contains(document.elementFromPoint(...at))) {
			e.scrollIntoView({block: "center"});
			return false;
		}
		const still = String(window.at) === String(at);
		window.at = at;
		return still;
	})()`)
	at := evaluate[[]float64](p, "window.at")
	p.must(chromedp.Do(p.browser, chromedp.MouseClickXY(at[0], at[1])))
}

func (p *phone) tabTo(element string) {
	p.t.Helper()
	p.until(element)
	for range 80 {
		if evaluate[bool](p, "document.activeElement === "+element) {
			return
		}
		p.press(kb.Tab)
	}
	p.t.Fatalf("the Tab key never reaches %s", element)
}

// keep checks that nothing is wider than the phone, and saves a screenshot into the folder that ASSENT_SCREENSHOTS names, if any.
func (p *phone) keep(name string) {
	p.t.Helper()
	if width := evaluate[int](p, "document.documentElement.scrollWidth"); width != 390 {
		p.t.Errorf("%s: the page is %d px wide", name, width)
	}
	if dir := os.Getenv("ASSENT_SCREENSHOTS"); dir != "" {
		browsertest.Screenshot(p.t, p.browser, filepath.Join(dir, p.t.Name(), name+".png"))
	}
}

// inView waits until the page has by itself brought an open card on to the screen, from its headline to its buttons.
func (p *phone) inView(to string) {
	p.t.Helper()
	p.until(`((b) => b && [b.closest("article").querySelector(".block"), b].every((e) => {
		const box = e.getBoundingClientRect();
		return e.contains(document.elementFromPoint(box.x + 9, box.y + 9));
	}))(` + button("approve", "to: "+to) + `)`)
}

func (p *phone) approve(action, to string) {
	p.t.Helper()
	p.use(button(action, "to: "+to))
	p.confirm()
	p.until("!" + button(action, "to: "+to))
}

func (p *phone) confirm() {
	p.t.Helper()
	p.until(selected("dialog.confirm"))
	p.keep("confirm")
	p.use(selected("dialog.confirm button[value=yes]"))
}

func (p *phone) twoCards() {
	p.t.Helper()
	p.hinted(hintDecline)
	p.hinted("The model is a script")
	p.until(button("approve", billing) + " && " + button("approve", dispatch))
	p.until(button("approve", "Nobody reads this address"))
	p.inView(billing)
	p.keep("1-two-cards")
	p.sentTo()
}

// followTheBanner does what the banner says, to the end of the story.
func (p *phone) followTheBanner(become func(user string)) {
	orders := customers[0].From
	p.use(button("decline", billing))
	p.until(`document.activeElement.matches("#modal textarea")`)
	p.until(fmt.Sprintf(`modal.innerText.includes(%q)`, suggestedReason))
	p.press(suggestedReason)
	p.keep("2-decline")
	p.use(selected("#modal-submit"))
	p.hinted(hintTheOther)
	p.until("!" + button("decline", billing))
	p.approve("approve_grant", dispatch)

	p.hinted(hintFollowed)
	p.inView(accounts)
	p.keep("3-redraft")
	p.sentTo(dispatch)
	p.approve("approve", accounts)

	p.hinted(hintGranted)
	p.inView(orders)
	p.keep("4-more-mail")
	p.approve("approve", orders)

	p.hinted(hintProposal)
	p.sentTo(dispatch, accounts, dispatch, orders)
	p.until(`document.getElementById("feed").innerText.includes('I answered "Order 1042"')`)
	p.keep("5-three-approvals")
	become(admin)
	p.until(button("accept_rule", ""))
	p.keep("6-proposal")
	p.use(button("accept_rule", ""))
	p.confirm()

	p.hinted(hintLearned)
	p.until(`document.getElementById("feed").innerText.includes('I answered "One more thing"')`)
	p.sentTo(dispatch, accounts, dispatch, orders, orders)
	p.use(selected("#tab-home"))
	p.until(`document.getElementById("home").innerText.includes("mail.send")`)
	p.keep("7-home")

	become(owner)
	p.use(selected("#tab-messages"))
	p.until(button("approve", pushCommand))
	p.keep("8-command")
	p.use(button("approve", pushCommand))
	p.hinted(hintReply)
	p.told("The coding agent was told: allow")

	p.use(button("reply", "One more thing"))
	p.until(`document.activeElement.matches("#modal textarea")`)
	p.press(suggestedReply)
	p.use(selected("#modal-submit"))
	p.until(`modal.innerText.includes("has your reply")`)
	p.use(`[...modal.querySelectorAll("button")].find((b) => b.innerText === "Close")`)
	p.hinted(hintReplied)
	p.until(button("approve", "← from an owner"))
	p.keep("9-reply")
	p.approve("approve", quality)
	p.hinted(hintEnd)
	p.until(`document.getElementById("feed").innerText.includes("I wrote to")`)
	p.sentTo(dispatch, accounts, dispatch, orders, orders, quality)
	// Six cards, a proposal and four closing messages, however long the person took.
	if count := len(p.slack.Messages()); count != 11 {
		p.t.Errorf("there are %d messages", count)
	}
}

func TestTheDemoCanBeTappedThroughOnAPhone(t *testing.T) {
	p := openPhone(t)
	p.use = p.touch
	p.twoCards()
	if os.Getenv("ASSENT_UPDATE_IMAGES") != "" {
		p.portrait(filepath.Join("..", "..", "..", "docs", "images", "demo.png"))
	}
	p.followTheBanner(func(user string) {
		// A headless browser draws no list for a select.
		evaluate[bool](p, `user.value = "`+user+`", user.dispatchEvent(new Event("change"))`)
	})
}

func TestTheDemoWorksFromTheKeyboardAlone(t *testing.T) {
	p := openPhone(t)
	p.use = func(element string) {
		p.tabTo(element)
		p.press(kb.Enter)
	}
	p.twoCards()
	p.followTheBanner(func(user string) {
		p.tabTo(selected("#user"))
		p.press(map[string]string{admin: kb.ArrowDown, owner: kb.ArrowUp}[user])
	})
}

// portrait saves the first card for the README.
func (p *phone) portrait(path string) {
	resize := func(height int64) {
		p.must(chromedp.Do(p.browser, chromedp.EmulateViewport(390, height, chromedp.EmulateScale(2))))
	}
	was := evaluate[int64](p, "innerHeight")
	resize(evaluate[int64](p, "document.documentElement.scrollHeight"))
	edges := evaluate[[]float64](p, `((box) => [box.top, box.bottom])(`+button("approve", billing)+`.closest("article").getBoundingClientRect())`)
	shot, err := chromedp.Run(p.browser, chromedp.CaptureScreenshot())
	p.must(err)
	resize(was)

	full, err := png.Decode(bytes.NewReader(shot))
	p.must(err)
	small := image.NewPaletted(image.Rect(0, 0, full.Bounds().Dx(), int(2*(edges[1]-edges[0]))), commonColours(full))
	draw.Draw(small, small.Rect, full, image.Pt(0, int(2*edges[0])), draw.Src)
	var out bytes.Buffer
	p.must((&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, small))
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, out.Bytes(), 0o644))
}

func commonColours(picture image.Image) color.Palette {
	counts, bounds := map[color.Color]int{}, picture.Bounds()
	for i := range bounds.Dx() * bounds.Dy() {
		counts[picture.At(i%bounds.Dx(), i/bounds.Dx())]++
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return counts[b] - counts[a] })
	return colours[:min(len(colours), 256)]
}
