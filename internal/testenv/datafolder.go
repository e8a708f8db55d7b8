package testenv

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// dataFolder is a copy in memory of a server's folder named data.
type dataFolder []entry

type entry struct {
	path  string
	isDir bool
	size  int64
	// blocks has the content by offset. It leaves out zeros, which are most of a new database.
	blocks map[int64][]byte
}

func readDataFolder(t testing.TB, dir string) (folder dataFolder) {
	t.Helper()
	zeros := make([]byte, 64<<10)
	must(t, fs.WalkDir(os.DirFS(dir), "data", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		e := entry{path: path, isDir: d.IsDir(), blocks: map[int64][]byte{}}
		var content []byte
		if !e.isDir {
			content, err = os.ReadFile(filepath.Join(dir, path))
		}
		for block := range slices.Chunk(content, len(zeros)) {
			if !bytes.HasPrefix(zeros, block) {
				e.blocks[e.size] = bytes.Clone(block)
			}
			e.size += int64(len(block))
		}
		folder = append(folder, e)
		return err
	}))
	return folder
}

// write calls made with each path that it creates.
func (folder dataFolder) write(t testing.TB, dir string, made func(path string)) {
	t.Helper()
	for _, e := range folder {
		path := filepath.Join(dir, e.path)
		if e.isDir {
			must(t, os.Mkdir(path, 0o700))
		} else {
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
			must(t, err)
			for offset, block := range e.blocks {
				_, err := file.WriteAt(block, offset)
				must(t, err)
			}
			must(t, file.Truncate(e.size))
			must(t, file.Close())
		}
		made(path)
	}
}

// firstFolders has a *firstFolder for each program.
var firstFolders sync.Map

type firstFolder struct {
	sync.Mutex
	folder dataFolder
}

// initOnce fills dir with what a program's first initialize in this process made. A copy takes far less work.
func initOnce(t testing.TB, program, dir string, made func(path string), initialize func()) {
	t.Helper()
	found, _ := firstFolders.LoadOrStore(program, &firstFolder{})
	first := found.(*firstFolder)
	first.Lock()
	defer first.Unlock()
	if first.folder != nil {
		first.folder.write(t, dir, made)
		return
	}
	initialize()
	first.folder = readDataFolder(t, dir)
}
