package outputtest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Browser drives one tab of headless Chromium through the DevTools pipe.
type Browser struct {
	t        *testing.T
	requests *os.File
	replies  *bufio.Reader
	session  string
	calls    int
}

// OpenPage shows a page. The test fails if that throws, opens a dialog or breaks its own policy.
func OpenPage(t *testing.T, page []byte) *Browser {
	t.Helper()
	program := need(t, "chromium", "chromium-browser", "google-chrome")
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, page, 0o600); err != nil {
		t.Fatal(err)
	}
	b := startBrowser(t, program)
	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", `{"url":"about:blank"}`, &target)
	b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target.TargetID), &target)
	b.session = target.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		b.call(domain+".enable", "{}", nil)
	}
	b.call("Page.navigate", fmt.Sprintf(`{"url":%q}`, "file://"+path), nil)
	b.eval(`new Promise(done => document.readyState == "complete" ? done("") : addEventListener("load", () => done("")))`)
	return b
}

func startBrowser(t *testing.T, program string) *Browser {
	t.Helper()
	// Its helpers may outlive it and write on, so that removing the profile can fail.
	profile := Must(os.MkdirTemp("", "rowdrift-browser-")) //nolint:usetesting // t.TempDir would then fail the test.
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirInput, requests, err := os.Pipe()
	replies, theirOutput, otherErr := os.Pipe()
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	if err := errors.Join(err, otherErr, cmd.Start(), theirInput.Close(), theirOutput.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = requests.Close() // which ends it
		_ = cmd.Wait()
		_ = replies.Close()
		_ = os.RemoveAll(profile)
	})
	return &Browser{t: t, requests: requests, replies: bufio.NewReader(replies)}
}

func (b *Browser) call(method, params string, result any) {
	b.t.Helper()
	b.calls++
	if b.session != "" {
		params += fmt.Sprintf(`,"sessionId":%q`, b.session)
	}
	Must(fmt.Fprintf(b.requests, "{\"id\":%d,\"method\":%q,\"params\":%s}\x00", b.calls, method, params))
	for {
		var reply struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
		}
		message, err := b.replies.ReadString(0)
		if err == nil {
			err = json.Unmarshal([]byte(strings.TrimSuffix(message, "\x00")), &reply)
		}
		if reply.ID == b.calls && reply.Error == nil && result != nil {
			err = json.Unmarshal(reply.Result, result)
		}
		faults := []string{"Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"}
		if err != nil || reply.Error != nil || slices.Contains(faults, reply.Method) {
			b.t.Fatalf("%s: %v %s", method, err, message)
		}
		if reply.ID == b.calls {
			return
		}
	}
}

// eval returns the value of an expression that gives a string.
func (b *Browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Type, Value, Description string }
	}
	b.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"awaitPromise":true}`, Must(json.Marshal(expression))), &reply)
	if reply.Result.Type == "object" {
		b.t.Fatalf("%s: %s", expression, reply.Result.Description)
	}
	return reply.Result.Value
}

// Texts returns the text of each element that a selector finds.
func (b *Browser) Texts(selector string) (texts []string) {
	b.t.Helper()
	list := b.eval(fmt.Sprintf(`JSON.stringify([...document.querySelectorAll(%q)].map(e => e.textContent))`, selector))
	if err := json.Unmarshal([]byte(list), &texts); err != nil {
		b.t.Fatal(err)
	}
	return texts
}

// Click clicks the first element that a selector finds.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`document.querySelector(%q).click()`, selector))
}

// Search types over what the search box holds.
func (b *Browser) Search(text string) {
	b.t.Helper()
	b.eval(`document.querySelector("input").focus(); document.querySelector("input").select()`)
	b.call("Input.insertText", fmt.Sprintf(`{"text":%q}`, text), nil)
}

// Choose picks an option of a list by its label.
func (b *Browser) Choose(name, label string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`{ const list = document.querySelector("[name=%s]"); [...list.options].find(o => o.text == %q).selected = true;
		void list.dispatchEvent(new Event("input", {bubbles: true})) }`, name, label))
}
