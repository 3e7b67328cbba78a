package record

// Output is what a tool returned. It is stored once, apart from its call, and conversations refer to it.
type Output struct {
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
}

// Image is a picture in a tool's result.
type Image struct {
	MediaType string `json:"media_type"`
	Data      string `json:"data"` // base64
}
