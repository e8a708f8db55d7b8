package group

import "golang.org/x/sys/unix"

// remap returns memory of the given size that begins with old, which is then gone. If the system has
// none, it returns nil and leaves old as it is.
func remap(old []byte, size int) (data []byte) {
	if old == nil {
		data, _ = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	} else {
		data, _ = unix.Mremap(old, size, unix.MREMAP_MAYMOVE)
	}
	return data
}

func unmap(data []byte) { _ = unix.Munmap(data) } // it fails only for memory that is not mapped
