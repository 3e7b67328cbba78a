// Package starter writes what a new user starts from: a working folder, and a draft of the facts about a server's tools.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
)

// What a folder has where no choice was made.
const (
	SomeOwner    = "you@example.com"
	DefaultModel = "anthropic/claude-sonnet-5-5"
)

// The provider that a folder adds for a model named local/NAME. The address is llama-server's default.
const (
	localProvider = "local"
	localURL      = "http://127.0.0.1:8080/v1"
)

// AgentFile is the starter agent's place in the folder.
const AgentFile = "agents/tidy.yaml"

//go:embed folder
var folder embed.FS

// The dot is added on writing, so that Git does not obey or ignore the templates.
var dotted = []string{"env.example", "gitignore"}

var keyVariables = map[string]string{"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "gemini": "GEMINI_API_KEY"}

// Choices are what differs between starter folders.
type Choices struct {
	Owner   string
	Model   string
	Channel string // empty for direct messages
}

// KeyVariable names the variable that holds the model's key, if it needs one.
func (c Choices) KeyVariable() string { return keyVariables[c.provider()] }

func (c Choices) provider() string {
	provider, _, _ := strings.Cut(c.Model, "/")
	return provider
}

// placeholders fills in the folder's files. text/template is not used, because it stops the linker from removing unused methods.
func (c Choices) placeholders() *strings.Replacer {
	channelLine := `# channel: "#approvals"   # without one, each owner gets a direct message`
	if c.Channel != "" {
		channelLine = "channel: " + strconv.Quote(c.Channel)
	}
	keyLines := ""
	if key := c.KeyVariable(); key != "" {
		keyLines = "\n" + key + "=\n"
	}
	ifLocal := "# "
	if c.provider() == localProvider {
		ifLocal = ""
	}
	return strings.NewReplacer(
		"{{MODEL}}", strconv.Quote(c.Model), "{{OWNER}}", strconv.Quote(c.Owner), "{{CHANNEL_LINE}}", channelLine,
		"{{KEY_LINES}}", keyLines, "{{IF_LOCAL}}", ifLocal, "{{LOCAL_URL}}", localURL)
}

// File is one file of the folder.
type File struct {
	Path string // with slashes, within the folder
	Data []byte
	Kept bool // one of that name was there already
}

// Files renders the folder. A choice that would not load gives config.Faults.
func Files(choices Choices) ([]File, error) {
	schema, err := config.AgentSchema()
	if err != nil {
		return nil, err
	}
	files := []File{{Path: "agent.schema.json", Data: schema}}
	err = fs.WalkDir(folder, "folder", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := render(path, choices)
		files = append(files, file)
		return err
	})
	return files, err
}

func render(path string, choices Choices) (File, error) {
	file := File{Path: strings.TrimPrefix(path, "folder/")}
	if slices.Contains(dotted, file.Path) {
		file.Path = "." + file.Path
	}
	text, err := folder.ReadFile(path)
	if err != nil {
		return file, err
	}
	file.Data = []byte(choices.placeholders().Replace(string(text)))
	if file.Path != AgentFile {
		return file, nil
	}
	settings := config.DefaultSettings(".")
	settings.Providers[localProvider] = config.Provider{API: config.Chat, BaseURL: localURL}
	_, err = config.ParseAgent(file.Path, file.Data, settings)
	return file, err
}

// Write puts the files in dir, and marks those that it left alone.
// It writes nothing where there are settings already, or where the agent would be handed someone's own files.
func Write(dir string, files []File) error {
	for _, name := range []string{"assent.yaml", AgentFile, "sample"} {
		if exists(filepath.Join(dir, name)) {
			return fmt.Errorf("%q exists already, so nothing was written; name a new folder, as in `assent init my-agents`", filepath.Join(dir, name))
		}
	}
	return createAll(dir, files)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func createAll(dir string, files []File) error {
	for i, file := range files {
		err := create(filepath.Join(dir, file.Path), file.Data)
		files[i].Kept = errors.Is(err, fs.ErrExist)
		if err != nil && !files[i].Kept {
			return fmt.Errorf("writing the starter folder: %w", err)
		}
	}
	return nil
}

func create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(filepath.Base(path), ".env") {
		mode = 0o600 // cp passes the example's on to .env
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
