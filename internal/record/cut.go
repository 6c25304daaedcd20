package record

import "bytes"

// Classify reports whether data holds a quote, and a byte outside ASCII.
func Classify(data []byte) (quotes, nonASCII bool) {
	switch {
	case hasAVX2:
		quotes, nonASCII = classifyAVX2(data)
	case hasNEON:
		quotes, nonASCII = classifyNEON(data)
	default:
		return classifyWords(data)
	}
	lastQuotes, lastNonASCII := classifyWords(data[len(data)&^127:])
	return quotes || lastQuotes, nonASCII || lastNonASCII
}

// Cut returns the length of the whole records at the start of data, which begins with a record and may stop
// anywhere. It is 0 if the first record does not end in data. Pass false for quotes if data is known to hold none.
//
// A line end counts only outside quotes, which would seem to need a parse from the start. But a run of adjacent
// quotes has one of three effects, whatever came before it:
//
//   - An even run changes nothing.
//   - An odd run after a delimiter or a line end toggles between inside and outside.
//   - Any other odd run closes a cell or is stray. Either way, what follows is outside.
//
// So Cut looks only at the end of data, and knows the state from the first run of the third kind on.
func Cut(data []byte, delimiter byte, quotes bool) int {
	// A final CR may be half of a CRLF.
	data = bytes.TrimSuffix(data, []byte{'\r'})
	if !quotes {
		return lastLineEnd(data) + 1
	}
	for window := 1 << 10; ; window *= 8 {
		from := max(len(data)-window, 0)
		if cut := cutFrom(data, from, delimiter); cut > 0 || from == 0 {
			return cut
		}
	}
}

// cutFrom is Cut, but looks only at data[from:]. It returns 0 if that part does not tell.
func cutFrom(data []byte, from int, delimiter byte) (cut int) {
	known := from == 0
	inside := false
	for !known && from < len(data) && data[from] == quote {
		from++
	}
	for at := from; at < len(data); {
		run := len(data)
		if next := bytes.IndexByte(data[at:], quote); next >= 0 {
			run = at + next
		}
		if known && !inside {
			if end := lastLineEnd(data[at:run]); end >= 0 {
				cut = at + end + 1
			}
		}
		at = run
		for at < len(data) && data[at] == quote {
			at++
		}
		switch {
		case (at-run)%2 == 0:
		case run == 0 || data[run-1] == delimiter || isLineEnd(data[run-1]):
			inside = !inside
		default:
			known = true
			inside = false
		}
	}
	return cut
}

func lastLineEnd(data []byte) int {
	at := len(data) - 1
	for at >= 0 && !isLineEnd(data[at]) {
		at--
	}
	return at
}
