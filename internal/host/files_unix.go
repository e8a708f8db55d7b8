//go:build unix

package host

import "syscall"

// reservedFiles are kept from clients, so that a flood of them cannot cut the node off from its store.
const reservedFiles = 256

// connectionLimit lowers the limit of each of the three ports to its share of the file descriptors.
func connectionLimit(wanted int) int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return wanted
	}
	usable := int(min(files.Cur, 1<<30))
	return min(wanted, max(usable-reservedFiles, usable/2)/3)
}
