package modelsim

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/assent-bot/assent/config"
)

// thought is the text of every turn's thinking. It holds characters that JSON can spell in several ways.
const thought = "Weighing <this> & that…"

// A transcript is a request with its API's own shapes taken off.
type transcript struct {
	api       config.API
	model     string
	system    string
	maxOutput int
	noCalls   bool
	limits    Limits
	tools     []Tool // under their wire names
	turns     []turn
}

// A turn is the model's (calls, proofs) or the host's (results).
type turn struct {
	byModel bool
	texts   []string
	calls   []Call
	proofs  []string // signatures, encrypted reasoning or thought signatures
	results []toolResult
}

type toolResult struct {
	id     string
	text   string
	images int
	failed bool
}

// An answer is a script's reply, ready for any API's shape.
type answer struct {
	Reply
	model         string
	step          int
	proof         string
	input, output int
}

// open returns the turn that the next part of a request belongs to: the last, if it is the same side's.
func (t *transcript) open(byModel bool) *turn {
	if len(t.turns) == 0 || t.turns[len(t.turns)-1].byModel != byModel {
		return t.begin(byModel)
	}
	return &t.turns[len(t.turns)-1]
}

func (t *transcript) begin(byModel bool) *turn {
	t.turns = append(t.turns, turn{byModel: byModel})
	return &t.turns[len(t.turns)-1]
}

func (t *transcript) addResult(result toolResult) error {
	host := t.open(false)
	if len(host.texts) > 0 {
		return fmt.Errorf("the result for %q comes after text: results go first", result.id)
	}
	if t.api != config.Messages {
		result.text, result.failed = strings.CutPrefix(result.text, "Error: ")
	}
	host.results = append(host.results, result)
	return nil
}

func (t *transcript) addText(byModel bool, text string) {
	at := t.open(byModel)
	at.texts = append(at.texts, text)
}

// proofs returns the signature that belongs to each turn, and last the one for the turn to come.
func (t *transcript) proofs() []string {
	hash := sha256.New()
	write := func(parts ...string) {
		for _, part := range parts {
			fmt.Fprintf(hash, "%d:%s", len(part), part)
		}
	}
	write(t.system)
	for _, tool := range t.tools {
		write(tool.Name, tool.Description, canonical(tool.Schema))
	}
	proofs := make([]string, 0, len(t.turns)+1)
	for _, turn := range t.turns {
		proofs = append(proofs, fmt.Sprintf("%x", hash.Sum(nil)))
		write("turn")
		write(turn.texts...)
		for _, call := range turn.calls {
			write(call.ID, call.Tool, canonical([]byte(call.Args)))
		}
		for _, result := range turn.results {
			write(result.id, result.text, fmt.Sprint(result.failed))
			for range result.images {
				write("image")
			}
		}
	}
	return append(proofs, fmt.Sprintf("%x", hash.Sum(nil)))
}

// canonical removes the differences that passing through encoding/json makes.
func canonical(data json.RawMessage) string {
	compact, _ := json.Marshal(data) // broken JSON is refused before it is signed
	return string(compact)
}

func (t *transcript) conversation() Conversation {
	c := Conversation{API: t.api, Model: t.model, System: t.system, MaxOutput: t.maxOutput, NoCalls: t.noCalls, Notes: []string{}}
	for _, tool := range t.tools {
		c.Tools = append(c.Tools, Tool{fullName(tool.Name), tool.Description, tool.Schema})
	}
	for i, turn := range t.turns {
		if i == 0 {
			c.Opening = strings.Join(turn.texts, "\n")
			continue
		}
		if !turn.byModel {
			c.Notes = append(c.Notes, turn.texts...)
			continue
		}
		var results []Result
		for j, call := range turn.calls {
			told := t.turns[i+1].results[j]
			results = append(results, Result{fullName(call.Tool), call.Args, told.text, told.images, told.failed})
		}
		c.Results = append(c.Results, results)
	}
	c.Step = len(c.Results)
	return c
}

func (t *transcript) answer(reply Reply, requestBytes int) answer {
	a := answer{Reply: reply, model: t.model, proof: t.proofs()[len(t.turns)], input: requestBytes / bytesPerToken}
	for _, turn := range t.turns {
		if turn.byModel {
			a.step++
		}
	}
	written := len(thought) + len(reply.Text)
	a.Calls = make([]Call, len(reply.Calls))
	for i, call := range reply.Calls {
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", a.step, i))
		if id == NoID {
			id = ""
		}
		a.Calls[i] = Call{Tool: t.wireName(call.Tool), Args: call.Args, ID: id}
		written += len(call.Tool) + len(call.Args)
	}
	a.output = written / bytesPerToken
	return a
}

// wireName finds SERVER.TOOL on offer: as SERVER__TOOL, or shortened and ending in its hash.
func (t *transcript) wireName(full string) string {
	hash := sha256.Sum256([]byte(full))
	suffix := fmt.Sprintf("_%x", hash[:6])
	for _, tool := range t.tools {
		if fullName(tool.Name) == full || strings.HasSuffix(tool.Name, suffix) {
			return tool.Name
		}
	}
	return full
}

func fullName(wire string) string {
	return strings.Replace(wire, "__", ".", 1)
}

// decodeStrictly refuses unknown fields, as the APIs do.
func decodeStrictly(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// content is a message's text, which every API takes as a string or as a list of parts.
type content struct {
	texts  []string
	images int
}

var imageURL = regexp.MustCompile(`^data:image/(png|jpeg|gif|webp);base64,.`)

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		c.texts = []string{""}
		return json.Unmarshal(data, &c.texts[0])
	}
	var parts []struct {
		Type, Text, Refusal string
		ImageURL            string `json:"image_url"`
		Source              struct {
			Type, Data string
			MediaType  string `json:"media_type"`
		}
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		switch {
		case !strings.HasSuffix(part.Type, "image"):
			c.texts = append(c.texts, part.Text+part.Refusal)
		case imageURL.MatchString(cmp.Or(part.ImageURL, "data:"+part.Source.MediaType+";"+part.Source.Type+","+part.Source.Data)):
			c.images++
		default:
			return errors.New("an image must be a PNG, JPEG, GIF or WebP in base64")
		}
	}
	return nil
}

func (c content) String() string { return strings.Join(c.texts, "\n") }
