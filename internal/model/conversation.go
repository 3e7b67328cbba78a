package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

const (
	shortestOutput = 400     // bytes that a shortened output keeps
	imageWeight    = 6000    // bytes of text that take about as many tokens as an image
	maxImageBytes  = 5 << 20 // in base64; Anthropic's limit
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// A conversation is a run's turns as they are sent: with the tools' outputs filled in, and without what is omitted.
// Adding turns never changes how the earlier ones are sent.
type conversation struct {
	turns    []turn
	spare    int // bytes that the outputs could still lose
	images   int
	rawBytes int // of the model's own turns

	toLose      int
	takesImages bool
}

// A turn is the model's (raw) or the host's (results, then texts).
type turn struct {
	raw     json.RawMessage
	results []result
	texts   []string
}

type result struct {
	id, text string
	images   []record.Image
	failed   bool
}

// flaggedText is a result for the APIs that have no field for failure.
func (r result) flaggedText() string {
	if r.failed {
		return "Error: " + r.text
	}
	return r.text
}

func (c *Client) render(req Request) conversation {
	// Chat Completions takes images only from the user, and some servers refuse a user's turn after a result.
	out := conversation{turns: make([]turn, len(req.Turns)), toLose: req.Omitted.Bytes, takesImages: c.api != config.Chat && !req.Omitted.Images}
	for i, stored := range req.Turns {
		switch {
		case len(stored.Raw) == 0:
			out.turns[i] = out.hostTurn(stored, req.Outputs)
		case i < req.Omitted.Thinking:
			out.turns[i].raw = c.format.withoutThinking(stored.Raw)
		default:
			out.turns[i].raw = stored.Raw
		}
		out.rawBytes += len(out.turns[i].raw)
	}
	return out
}

func (c *conversation) hostTurn(stored record.Turn, outputs map[string]record.Output) turn {
	t := turn{texts: slices.DeleteFunc([]string{stored.Text, stored.Owners}, isBlank)}
	for _, told := range stored.Results {
		before, output := told.Parts(outputs)
		images := c.keepImages(output.Images)
		words := before + c.keepText(output.Text) + told.After
		if left := len(output.Images) - len(images); left > 0 {
			words += fmt.Sprintf("\n[Assent] Left out of this result: %s that you cannot be shown.", text.Count(left, "image"))
		}
		t.results = append(t.results, result{id: told.WireID, text: orElse(words, noOutput), images: images, failed: told.Failed})
	}
	if len(t.results)+len(t.texts) == 0 {
		t.texts = []string{noText}
	}
	return t
}

// lose takes up to most bytes off what must still be lost, and returns how many.
func (c *conversation) lose(most int) int {
	loss := min(c.toLose, most)
	c.toLose, c.spare = c.toLose-loss, c.spare+most-loss
	return loss
}

func (c *conversation) keepImages(images []record.Image) (kept []record.Image) {
	for _, image := range images {
		// An image is weighed even where it is not sent, so that omitting images leaves the texts cut as they were.
		lost := c.lose(imageWeight) > 0
		if !lost && c.takesImages && len(image.Data) <= maxImageBytes && slices.Contains(imageTypes, image.MediaType) {
			kept = append(kept, image)
		}
	}
	c.images += len(kept)
	return kept
}

func (c *conversation) keepText(output string) string {
	if len(output) < 2*shortestOutput { // the note would take up what a cut saves
		return output
	}
	end := len(output) - c.lose(len(output)-shortestOutput)
	if end == len(output) {
		return output
	}
	for end > 0 && !utf8.RuneStart(output[end]) {
		end--
	}
	return fmt.Sprintf("%s\n[Assent] Your context was full, so the last %d of this output's %d bytes are left out.", output[:end], len(output)-end, len(output))
}
