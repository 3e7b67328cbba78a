package tools

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	_ "image/gif" // for image.DecodeConfig, as are the next two
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// A provider refuses a whole request for one image that it does not take.
const (
	maxImages     = 8
	maxImageBytes = 3_750_000 // of one result's images together, which is 5 MB in base64
	maxImageSide  = 8000
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// content is one block of a result.
type content struct {
	Type        string   `json:"type"`
	Text        *string  `json:"text"`
	Data        string   `json:"data"`
	Blob        string   `json:"blob"`
	MIMEType    string   `json:"mimeType"`
	URI         string   `json:"uri"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Resource    *content `json:"resource"`
}

// rendering is a result's blocks as the model gets them.
type rendering struct {
	parts      []string // the texts, and a line for each block that is not one
	texts      []string // the tool's own words alone
	encoded    []string // the base64 of each binary block
	images     []record.Image
	imageBytes int
}

// read adds a block. One of a newer kind may use these fields otherwise, which is no reason to doubt that the call ran.
func (r *rendering) read(block json.RawMessage) {
	var c content
	if json.Unmarshal(block, &c) != nil {
		r.note("%s is left out: Assent cannot read it", cmp.Or(c.Type, "a block"))
		return
	}
	r.add(c)
}

func (r *rendering) add(c content) {
	if c.Resource != nil {
		c.Resource.Type = c.Type
		c = *c.Resource
	}
	label := strings.Join(strings.Fields(c.Type+" "+c.MIMEType+" "+c.URI), " ")
	encoded := cmp.Or(c.Data, c.Blob)
	if encoded != "" {
		r.encoded = append(r.encoded, encoded)
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if c.Text == nil && encoded != "" && err == nil && (strings.HasPrefix(c.MIMEType, "text/") || c.MIMEType == "application/json") {
		c.Text = new(validUTF8(string(data)))
	}
	switch {
	case c.Text != nil:
		if c.URI != "" {
			r.note("%s", label)
		}
		if *c.Text != "" {
			r.parts, r.texts = append(r.parts, *c.Text), append(r.texts, *c.Text)
		}
	case c.Type == "resource_link":
		r.note("%s", strings.Join(slices.DeleteFunc([]string{label, c.Name, c.Description}, func(s string) bool { return s == "" }), ": "))
	case c.Type != "image" && !strings.HasPrefix(c.MIMEType, "image/"):
		r.note("%s is left out: Assent passes on only text and images", label)
	case err != nil:
		r.note("%s is left out: its data is not base64", label)
	default:
		r.addImage(label, data)
	}
}

func (r *rendering) addImage(label string, data []byte) {
	mediaType := http.DetectContentType(data) // servers mislabel them
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case !slices.Contains(imageTypes, mediaType) || err != nil && mediaType != "image/webp":
		r.note("%s is left out: it is not a PNG, JPEG, GIF or WebP image", label)
	case max(size.Width, size.Height) > maxImageSide:
		r.note("%s is left out: it is %d by %d pixels, and the limit is %d a side", label, size.Width, size.Height, maxImageSide)
	case len(r.images) == maxImages || r.imageBytes+len(data) > maxImageBytes:
		r.note("%s is left out: a result holds at most %d images, of %s bytes together", label, maxImages, text.Number(maxImageBytes))
	default:
		r.images = append(r.images, record.Image{MediaType: mediaType, Data: base64.StdEncoding.EncodeToString(data)})
		r.imageBytes += len(data)
		r.note("%s", label)
	}
}

func (r *rendering) note(format string, args ...any) {
	r.parts = append(r.parts, "["+fmt.Sprintf(format, args...)+"]")
}

// addStructured adds structured content, unless the texts have said the same.
func (r *rendering) addStructured(structured string) {
	if structured == "" || r.repeats(structured) {
		return
	}
	for _, encoded := range r.encoded[:min(len(r.encoded), maxImages)] {
		structured = strings.ReplaceAll(structured, `"`+encoded+`"`, `"[the data of a block above]"`)
	}
	r.parts = append(r.parts, structured)
}

// repeats reports whether structured content is the text as JSON. The SDKs also wrap a plain
// answer in an object with one field, and send a list as a text for each item.
func (r *rendering) repeats(structured string) bool {
	whole := strings.Join(r.texts, "\n")
	items := make([]any, len(r.texts))
	for i, item := range r.texts {
		items[i] = parsed(item)
	}
	value := parsed(structured)
	same := func(value any) bool {
		return reflect.DeepEqual(value, items) || reflect.DeepEqual(value, whole) ||
			slices.ContainsFunc(items, func(item any) bool { return reflect.DeepEqual(value, item) })
	}
	object, _ := value.(map[string]any)
	wraps := func(field string) bool { return len(object) == 1 && object[field] != nil && same(object[field]) }
	return len(r.texts) > 0 && (same(value) || wraps("result") || wraps("content"))
}

// parsed returns a text's JSON value with every digit, or the text itself if it is not JSON.
func parsed(text string) any {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	return value
}
