package spill

// Fanout is the number of partitions: one for each value of a byte of a hash.
const Fanout = 256

// Partitions sorts entries into Fanout lists, each in the order of arrival.
// The lists share one file, so that they need one descriptor.
type Partitions struct {
	parts     [Fanout]partition
	file      *File
	chunkSize int
	// spare is the memory left for keeping full chunks.
	spare int64
}

type partition struct {
	kept    [][]byte
	spilled []Extent
	open    []byte
	entries int64
	size    int64
}

// NewPartitions returns Partitions that must be closed.
func NewPartitions(limits Limits) *Partitions { return NewFewPartitions(limits, Fanout) }

// NewFewPartitions is NewPartitions where only the first few are used, which leaves each a larger chunk.
func NewFewPartitions(limits Limits, used int64) *Partitions {
	chunkSize := min(max(limits.Memory/(2*used), 64), 128<<10)
	return &Partitions{file: NewFile(limits.TempDir), chunkSize: int(chunkSize), spare: limits.Memory - used*chunkSize}
}

// Close releases the disk space.
func (p *Partitions) Close() { p.file.Close() }

// Add appends head and then tail to a partition. Together they hold count entries, and Read never splits them
// between chunks.
func (p *Partitions) Add(index uint8, count int, head, tail []byte) error {
	part := &p.parts[index]
	size := len(head) + len(tail)
	if len(part.open)+size > p.chunkSize && len(part.open) > 0 {
		if err := p.seal(part); err != nil {
			return err
		}
	}
	part.open = append(append(part.open, head...), tail...)
	part.entries += int64(count)
	part.size += int64(size)
	if size > p.chunkSize {
		return p.seal(part)
	}
	return nil
}

func (p *Partitions) seal(part *partition) error {
	// Read returns the chunks in memory before those on disk. To keep the order, spare never recovers once it is
	// negative.
	p.spare -= int64(cap(part.open))
	if p.spare >= 0 {
		part.kept = append(part.kept, part.open)
		part.open = make([]byte, 0, p.chunkSize)
		return nil
	}
	extent, err := p.file.Append(part.open)
	part.spilled = append(part.spilled, extent)
	part.open = part.open[:0]
	if cap(part.open) > p.chunkSize {
		part.open = make([]byte, 0, p.chunkSize)
	}
	return err
}

// Size returns the number of entries in a partition, and their bytes.
func (p *Partitions) Size(index uint8) (entries, bytes int64) {
	return p.parts[index].entries, p.parts[index].size
}

// Read passes a partition to visit, in chunks of whole entries that are valid
// during the call. Reads may overlap each other, but not Add.
func (p *Partitions) Read(index uint8, visit func(chunk []byte) error) error {
	part := &p.parts[index]
	for _, chunk := range part.kept {
		if err := visit(chunk); err != nil {
			return err
		}
	}
	var chunk []byte
	for _, extent := range part.spilled {
		var err error
		if chunk, err = p.file.Read(chunk[:0], extent); err != nil {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return visit(part.open)
}
