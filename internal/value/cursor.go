package value

// cursor is the text that a parser has yet to read.
type cursor []byte

func isDigit(b byte) bool { return b-'0' <= 9 }

func (c *cursor) skip(b byte) bool {
	if len(*c) == 0 || (*c)[0] != b {
		return false
	}
	*c = (*c)[1:]
	return true
}

func (c *cursor) skipText(text string) bool {
	if len(*c) < len(text) || string((*c)[:len(text)]) != text {
		return false
	}
	*c = (*c)[len(text):]
	return true
}

// skipAny passes all leading bytes that are in set, and reports whether there were any.
func (c *cursor) skipAny(set string) (skipped bool) {
	for i := 0; i < len(set); i++ {
		if c.skip(set[i]) {
			skipped = true
			i = -1
		}
	}
	return skipped
}

// sign passes a sign, and returns -1, 1, or 0 if there is none.
func (c *cursor) sign() int64 {
	switch {
	case c.skip('-'):
		return -1
	case c.skip('+'):
		return 1
	}
	return 0
}

func (c *cursor) digits() []byte {
	text := *c
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	*c = (*c)[n:]
	return text[:n]
}

// number passes a run of digits, which must have a length within the bounds.
func (c *cursor) number(shortest, longest int) (n int, ok bool) {
	digits := c.digits()
	return int(atoi(digits)), shortest <= len(digits) && len(digits) <= longest
}

func (c *cursor) letters() []byte {
	text := *c
	n := 0
	for n < len(text) && (text[n]|0x20)-'a' < 26 {
		n++
	}
	*c = (*c)[n:]
	return text[:n]
}

// skipWord passes spaces and then a whole word in any case, or nothing.
func (c *cursor) skipWord(lower string) bool {
	rest := *c
	rest.skipAny(" ")
	if !isWord(rest.letters(), lower) {
		return false
	}
	*c = rest
	return true
}

// isWord reports whether text is one of the words, which are lower-case letters, in any case.
func isWord(text []byte, words ...string) bool {
next:
	for _, word := range words {
		if len(word) != len(text) {
			continue
		}
		for i, b := range text {
			if b|0x20 != word[i] {
				continue next
			}
		}
		return true
	}
	return false
}

// atoi wraps around on more than 18 digits.
func atoi(digits []byte) (n int64) {
	for _, b := range digits {
		n = n*10 + int64(b-'0')
	}
	return n
}
