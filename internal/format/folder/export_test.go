package folder

// WaitForOpenings returns once the files that are being opened ahead are open.
func (t *Table) WaitForOpenings() {
	for _, p := range t.parts {
		if p.opening != nil {
			<-p.opening.done
		}
	}
}
