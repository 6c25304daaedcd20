package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestUTF8IsNoticedWhereverReadsEnd(t *testing.T) {
	for content, want := range map[string]bool{
		"": false, "plain": false, "aб€😀": true, "😀a": true, "б\xe1a": false, "б\xd0": false, "\xd0aб": false, "б\xe2\xd0\xb1": false,
	} {
		for first := range len(content) + 1 {
			for second := first; second <= len(content); second++ {
				parts := io.MultiReader(strings.NewReader(content[:first]), strings.NewReader(content[first:second]), strings.NewReader(content[second:]))
				_, err := io.ReadAll(&utf8Watch{Reader: parts})
				if errors.Is(err, errIsUTF8) != want {
					t.Errorf("%q cut at %d and %d: got %v", content, first, second, err)
				}
			}
		}
	}
}
