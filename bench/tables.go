package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// variant is a table: the base one, or the base one after some changes.
type variant struct {
	name string
	rows int
	// updated rows have another text in one column, and rekeyed ones a new key.
	updated, rekeyed int
	// shuffle seeds the order of the rows; 0 leaves them in the base order.
	shuffle uint64
	quoted  bool
	layout  layout
}

// pair is a benchmark case.
type pair struct {
	name         string
	older, newer variant
}

// counts are the changes that a tool found, or should.
type counts struct{ inserted, updated, deleted int }

func (p pair) want() counts { return counts{p.newer.rekeyed, p.newer.updated, p.newer.rekeyed} }

// daily returns the table with 1% of its rows updated and 0.1% rekeyed.
func (v variant) daily(name string) variant {
	v.name = name
	v.updated = v.rows / 100
	v.rekeyed = v.rows / 1000
	return v
}

// pairs returns the cases that every suite can run.
func pairs(rows int) []pair {
	base := variant{name: "base", rows: rows}
	shuffledBase := variant{name: "base-shuffled", rows: rows, shuffle: 1}
	return []pair{
		{"set1", base, variant{name: "set1", rows: rows, updated: rows / 4 * 3, rekeyed: 50}},
		{"set2", base, variant{name: "set2", rows: rows, updated: 50, rekeyed: rows / 4 * 3}},
		{"daily", base, base.daily("daily")},
		{"shuffled", shuffledBase, variant{rows: rows, shuffle: 2}.daily("daily-shuffled")},
		{"requoted", shuffledBase, variant{rows: rows, shuffle: 2, quoted: true}.daily("daily-requoted")},
	}
}

// shapes returns the daily case in other layouts.
func shapes(rows int) []pair {
	compositeBase := variant{name: "base-composite", rows: rows, layout: composite}
	narrowBase := variant{name: "base-narrow", rows: 10 * rows, layout: narrow}
	return []pair{
		{"composite", compositeBase, compositeBase.daily("daily-composite")},
		{"reordered", variant{name: "base", rows: rows}, variant{rows: rows, layout: reordered}.daily("daily-reordered")},
		{"narrow", narrowBase, narrowBase.daily("daily-narrow")},
	}
}

// files returns the pair's two CSV files, after writing those that are not there yet.
func (b *bench) files(p pair) (older, newer string, err error) {
	if older, err = b.file(p.older); err == nil {
		newer, err = b.file(p.newer)
	}
	return older, newer, err
}

func (b *bench) file(v variant) (string, error) {
	path := filepath.Join(b.dir, fmt.Sprintf("%s-%d.csv", v.name, v.rows))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, writeWhole(path, v.write)
}

func writeWhole(path string, write func(*bufio.Writer) error) error {
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	// Syncing keeps the write-back out of the measurements.
	if err := errors.Join(write(bufio.NewWriterSize(file, 1<<20)), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (v variant) write(out *bufio.Writer) error {
	columns := v.layout.columns()
	line := []byte(strings.Join(columns, ","))
	// The rows that change are those with the lowest ranks.
	ranks := rand.New(rand.NewPCG(0, 0)).Perm(v.rows)
	var order []int
	if v.shuffle != 0 {
		order = rand.New(rand.NewPCG(v.shuffle, 0)).Perm(v.rows)
	}
	cells := make([][]byte, len(columns))
	texts := v.layout.texts()
	for row := range v.rows {
		_, _ = out.Write(append(line, '\n')) // Flush reports a failure
		if order != nil {
			row = order[row]
		}
		id := row + 1
		rank := ranks[row]
		if rank < v.rekeyed {
			id += v.rows
		}
		v.fillTexts(cells[len(cells)-texts:], row, rank)
		line = v.layout.appendRow(line[:0], id, cells)
	}
	_, _ = out.Write(append(line, '\n'))
	return out.Flush()
}

func (v variant) fillTexts(texts [][]byte, row, rank int) {
	changed := -1
	if rank >= v.rekeyed && rank < v.rekeyed+v.updated {
		changed = rank % len(texts)
	}
	var letters rand.PCG
	letters.Seed(uint64(row), 7)
	for column, text := range texts {
		bits := letters.Uint64()
		size := 6 + int(letters.Uint64()%8)
		if column == changed {
			// Inverting the bits flips their parity, and so always changes the first letter.
			bits = ^bits
			size = 6 + (size-6+rank/len(texts))%8
		}
		text = text[:0]
		if v.quoted {
			texts[column] = append(appendLetters(append(text, '"'), bits, size), '"')
		} else {
			texts[column] = appendLetters(text, bits, size)
		}
	}
}

func appendLetters(text []byte, bits uint64, size int) []byte {
	for range size {
		text = append(text, byte('a'+bits%26))
		bits /= 26
	}
	return text
}
