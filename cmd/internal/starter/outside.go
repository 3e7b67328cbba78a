package starter

import (
	"crypto/rand"
	"embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

// DefaultOutsideName names an outside agent where no choice was made.
const DefaultOutsideName = "ci"

//go:embed outside
var outside embed.FS

// shellTools gives each client's shell tool, and the arguments beside the command that cannot change what it does.
var shellTools = map[string]struct {
	name     string
	harmless []string
}{
	"claude": {"Bash", []string{"description", "timeout", "run_in_background"}},
	"codex":  {"Bash", nil},
	"gemini": {"run_shell_command", []string{"description", "dir_path", "is_background", "delay_ms", "wait_for_previous"}},
}

// Outside is a first agent that runs elsewhere.
type Outside struct {
	Choices
	Name   string
	Client string // claude, codex, gemini or mcp
}

// Path is the agent's place in the folder.
func (o Outside) Path() string { return "agents/" + o.Name + ".yaml" }

// TokenVariable names the variable that holds the agent's token. It has a prefix because GITHUB_TOKEN, say, is taken.
func (o Outside) TokenVariable() string {
	return "AGENT_TOKEN_" + strings.ToUpper(strings.ReplaceAll(o.Name, "-", "_"))
}

// TokenLine is a line for .env, with a new token.
func (o Outside) TokenLine() string { return o.TokenVariable() + "=" + rand.Text() }

// Files renders a folder whose one agent is o, with a new token in .env. A choice that would not load gives config.Faults.
func (o Outside) Files() ([]File, error) {
	agent, err := o.render()
	if err != nil {
		return nil, err
	}
	schema, err := config.AgentSchema()
	if err != nil {
		return nil, err
	}
	files := []File{{Path: "agent.schema.json", Data: schema}, agent}
	for _, path := range []string{"folder/assent.yaml", "folder/gitignore", "folder/env.example"} {
		file, err := render(path, Choices{Owner: o.Owner})
		if err != nil {
			return nil, err
		}
		if file.Path == ".env.example" {
			_, variables, _ := strings.Cut(string(file.Data), "\n") // its first line says to copy it
			file = File{Path: ".env", Data: fmt.Appendf(nil, "# Never commit this file.\n%s\n# With this, a client asks as the agent %s.\n%s\n", variables, o.Name, o.TokenLine())}
		}
		files = append(files, file)
	}
	return files, nil
}

func (o Outside) render() (File, error) {
	var parts []string
	for _, name := range []string{"agent", o.Client, "shell"} {
		part, err := outside.ReadFile("outside/" + name + ".yaml")
		if err != nil {
			return File{}, err
		}
		parts = append(parts, string(part))
	}
	shell := shellTools[o.Client]
	var harmless strings.Builder
	for _, argument := range shell.harmless {
		harmless.WriteString("      " + argument + ": {any: true}\n")
	}
	text := strings.Replace(parts[0]+parts[1], "{{SHELL_RULES}}\n", parts[2], 1)
	fill := func(token string) []byte {
		own := strings.NewReplacer("{{NAME}}", o.Name, "{{CLIENT}}", o.Client, "{{TOKEN}}", token, "{{SHELL}}", shell.name, "{{SHELL_ARGS}}", harmless.String())
		return []byte(o.placeholders().Replace(own.Replace(text)))
	}
	// The variable is not set yet, so the file is checked with a token in its place.
	_, err := config.ParseAgent(o.Path(), fill(rand.Text()), config.DefaultSettings("."))
	return File{Path: o.Path(), Data: fill("${" + o.TokenVariable() + "}")}, err
}

// Write puts the files in dir, and returns them with those marked that it left alone.
// Where dir has settings already, it adds only the agent, to the folder that they name, and .env if there is none.
func (o Outside) Write(dir string, files []File) ([]File, error) {
	agent := slices.IndexFunc(files, func(file File) bool { return file.Path == o.Path() })
	if exists(filepath.Join(dir, "assent.yaml")) {
		settings, err := config.LoadSettings(filepath.Join(dir, "assent.yaml"))
		if err != nil {
			return nil, err
		}
		if slices.Contains(config.OpenCatalog(settings).Names(), o.Name) {
			return nil, fmt.Errorf("there is an agent named %s already, so nothing was written; choose another with --name", o.Name)
		}
		added := files[agent]
		if added.Path, err = filepath.Rel(settings.Dir, filepath.Join(settings.AgentsDir, o.Name+".yaml")); err != nil {
			return nil, err
		}
		files, agent = []File{added, files[len(files)-1]}, 0
	}
	if path := filepath.Join(dir, files[agent].Path); exists(path) {
		return nil, fmt.Errorf("%q exists already, so nothing was written; choose another name with --name", path)
	}
	return files, createAll(dir, files)
}
