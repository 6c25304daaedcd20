package xlsx

import (
	"context"
	"strconv"
	"strings"
)

// shows is a set of flags for what a number format displays. 0 is a plain number.
type shows uint8

const (
	showsDay shows = 1 << iota
	showsClock
	// showsElapsed counts hours, minutes or seconds without wrapping around.
	showsElapsed
)

// readStyles returns what each cell style shows.
func (w *workbook) readStyles(ctx context.Context) ([]shows, error) {
	if w.parts[w.stylesPart] == nil {
		return nil, nil
	}
	custom := map[int]shows{}
	var formats []int
	err := w.scan(ctx, w.stylesPart, func(s *scanner) {
		isFormats := s.is("numFmts")
		isStyles := s.is("cellXfs")
		for (isFormats || isStyles) && s.child(2) {
			id, _ := strconv.Atoi(s.word("numFmtId")) // without one, it is General
			if isFormats {
				custom[id] = classify(s.word("formatCode"))
			} else {
				formats = append(formats, id)
			}
			if len(custom)+len(formats) > maxEntries {
				s.fail(errEntries)
			}
		}
	})
	styles := make([]shows, len(formats))
	for i, id := range formats {
		var found bool
		if styles[i], found = custom[id]; !found {
			styles[i] = builtIn(id)
		}
	}
	return styles, err
}

// builtIn knows the East Asian and Thai formats too.
func builtIn(id int) shows {
	within := func(first, last int) bool { return first <= id && id <= last }
	switch {
	case id == 22 || id == 77:
		return showsDay | showsClock
	case id == 46 || id == 79:
		return showsElapsed
	case within(18, 21) || within(32, 33) || within(45, 47) || within(75, 80):
		return showsClock
	case within(14, 17) || within(27, 36) || within(50, 58) || within(71, 74) || id == 81:
		return showsDay
	}
	return 0
}

// classify reads a format code, past its literal text, colours and conditions.
func classify(code string) (found shows) {
	code = strings.NewReplacer("general", "", "am/pm", "h", "a/p", "h").Replace(strings.ToLower(code))
	monthOrMinute := false
	for code != "" {
		b := code[0]
		code = code[1:]
		switch b {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '\\', '_', '*':
			code = code[min(1, len(code)):]
		case '[':
			var inside string
			inside, code, _ = strings.Cut(code, "]")
			if inside != "" && strings.Trim(inside, "hms") == "" {
				found |= showsElapsed
			}
		case 'y', 'd':
			found |= showsDay
		case 'h', 's':
			found |= showsClock
		case 'm':
			monthOrMinute = true
		case '0', '#', '?', '@':
			// Some writers leave a unit unquoted, as in "#,##0 days".
			if found == 0 && !monthOrMinute {
				return 0
			}
		}
	}
	if monthOrMinute && found == 0 {
		return showsDay
	}
	return found
}
