package demo

import (
	"context"
	"fmt"
	"io"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/cmd/internal/scratch"
)

// The folders of a mailbox.
const (
	inbox   = "inbox"
	outbox  = "outbox"
	archive = "archive"
)

const ownAddress = "office@acme.example"

// letter is one message. Its id is its file's name.
type letter struct {
	ID       string `json:"id"`
	From     string `json:"from"`
	To       string `json:"-"`
	Subject  string `json:"subject"`
	Body     string `json:"body"`
	Answered bool   `json:"answered,omitempty"`
}

// mailbox keeps mail as files. To send is to write to the outbox: nothing leaves the machine.
type mailbox struct {
	dir   string
	mutex sync.Mutex
	count int
}

func newMailbox(dir string) (*mailbox, error) {
	for _, folder := range []string{inbox, outbox, archive} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			return nil, err
		}
	}
	return &mailbox{dir: dir}, nil
}

func (m *mailbox) put(folder string, l letter) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.count++
	text := fmt.Sprintf("From: %s\nTo: %s\nSubject: %s\n\n%s\n", l.From, l.To, strings.Join(strings.Fields(l.Subject), " "), l.Body)
	return os.WriteFile(filepath.Join(m.dir, folder, fmt.Sprintf("%03d.eml", m.count)), []byte(text), 0o600)
}

func (m *mailbox) deliver(letters ...letter) error {
	for _, l := range letters {
		l.To = ownAddress
		if err := m.put(inbox, l); err != nil {
			return fmt.Errorf("delivering mail: %w", err)
		}
	}
	return nil
}

// list reads a folder from the disk, oldest first.
func (m *mailbox) list(folder string) ([]letter, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	entries, err := os.ReadDir(filepath.Join(m.dir, folder))
	if err != nil {
		return nil, err
	}
	letters := make([]letter, len(entries))
	for i, entry := range entries {
		if letters[i], err = readLetter(filepath.Join(m.dir, folder, entry.Name())); err != nil {
			return nil, fmt.Errorf("reading %s/%s: %w", folder, entry.Name(), err)
		}
	}
	return letters, nil
}

func readLetter(path string) (letter, error) {
	file, err := os.Open(path)
	if err != nil {
		return letter{}, err
	}
	defer file.Close()
	message, err := mail.ReadMessage(file)
	if err != nil {
		return letter{}, err
	}
	body, err := io.ReadAll(message.Body)
	header := message.Header
	return letter{ID: filepath.Base(path), From: header.Get("From"), To: header.Get("To"), Subject: header.Get("Subject"), Body: strings.TrimSpace(string(body))}, err
}

type (
	inboxResult struct {
		Messages []letter `json:"messages"`
	}
	sendArgs struct {
		To      string `json:"to" jsonschema:"one address"`
		Subject string `json:"subject"`
		Body    string `json:"body"`
	}
	archiveArgs struct {
		IDs []string `json:"ids" jsonschema:"ids from the inbox"`
	}
)

func (m *mailbox) tools() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "demo-mail", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "inbox", Description: "Read every message in the inbox."}, m.readInbox)
	mcp.AddTool(server, &mcp.Tool{Name: "send", Description: "Send one mail."}, m.send)
	mcp.AddTool(server, &mcp.Tool{Name: "archive", Description: "Move messages from the inbox to the archive."}, m.archive)
	return server
}

func (m *mailbox) readInbox(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, inboxResult, error) {
	waiting, err := m.list(inbox)
	if err != nil {
		return nil, inboxResult{}, err
	}
	sent, err := m.list(outbox)
	for i, l := range waiting {
		waiting[i].Answered = slices.ContainsFunc(sent, func(reply letter) bool { return reply.Subject == replyPrefix+l.Subject })
	}
	return nil, inboxResult{waiting}, err
}

func (m *mailbox) send(_ context.Context, _ *mcp.CallToolRequest, args sendArgs) (*mcp.CallToolResult, any, error) {
	to, err := mail.ParseAddress(args.To)
	if err != nil {
		return nil, nil, fmt.Errorf("%q is not one mail address", args.To)
	}
	err = m.put(outbox, letter{From: ownAddress, To: to.Address, Subject: args.Subject, Body: args.Body})
	return scratch.Text("Put in the outbox."), nil, err
}

func (m *mailbox) archive(_ context.Context, _ *mcp.CallToolRequest, args archiveArgs) (*mcp.CallToolResult, any, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, id := range args.IDs {
		if id != filepath.Base(id) || filepath.Ext(id) != ".eml" || os.Rename(filepath.Join(m.dir, inbox, id), filepath.Join(m.dir, archive, id)) != nil {
			return nil, nil, fmt.Errorf("the inbox has no message %q; those listed before it were archived", id)
		}
	}
	return scratch.Text("Archived."), nil, nil
}
