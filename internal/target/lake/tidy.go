package lake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/format/delta"
)

// mostSmallFiles is how many one class of rows may have. mostJoined bounds the work that follows one commit.
const mostSmallFiles, mostJoined = 8, 1000

// tidy follows a commit, which holds whatever becomes of this. It joins small files where that has added some, and writes a checkpoint when one is due.
func (t *Target) tidy(ctx context.Context, l *layout, added []delta.NewFile) {
	committed := t.head.Version() + 1
	err := t.refresh(ctx)
	// After a commit of another writer, the layout may lack a column.
	if err == nil && t.head.Version() == committed {
		err = t.joinSmallFiles(ctx, l, added)
	}
	if err == nil {
		err = t.head.Checkpoint(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, delta.ErrOvertaken) {
		t.request.Notify(fmt.Sprintf("%s: the changes are committed, but its small files and its log are left to the next run: %v", t.Info.Name, err))
	}
}

func (t *Target) refresh(ctx context.Context) error {
	err := t.head.Refresh(ctx)
	t.isStale = err != nil
	return err
}

// joinSmallFiles makes a commit of its own, which the readers of a stream know to pass over.
func (t *Target) joinSmallFiles(ctx context.Context, l *layout, added []delta.NewFile) error {
	if len(added) == 0 || strings.EqualFold(t.head.Property("delta.autoOptimize.autoCompact"), "false") {
		return nil
	}
	small, err := t.piledUp(l, added)
	if err != nil || len(small) == 0 {
		return err
	}
	files := t.newRewriter(l)
	if err = files.copyFiles(ctx, small, keepAll); err == nil {
		err = files.finish(ctx)
	}
	if err == nil {
		err = t.commit(ctx, &delta.Commit{Operation: "OPTIMIZE", Add: files.written, Remove: small, Rearranges: true})
	}
	files.close(ctx, mayHaveCommitted(err))
	if err != nil {
		return err
	}
	return t.refresh(ctx)
}

// piledUp returns the small files of each class that has too many, and one that was just added.
func (t *Target) piledUp(l *layout, added []delta.NewFile) (piled []*delta.File, _ error) {
	small := slices.DeleteFunc(slices.Clone(t.head.Files()), func(file *delta.File) bool { return file.Size >= t.smallSize() })
	byClass, err := t.classify(l, small)
	isAdded := map[string]bool{}
	for _, file := range added {
		isAdded[file.Path] = true
	}
	for _, of := range slices.Sorted(maps.Keys(byClass)) {
		files := byClass[of]
		if len(files) > mostSmallFiles && slices.ContainsFunc(files, func(file *delta.File) bool { return isAdded[file.Name()] }) {
			piled = append(piled, files...)
		}
	}
	return piled[:min(len(piled), mostJoined)], err
}
