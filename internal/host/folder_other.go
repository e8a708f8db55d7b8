//go:build !linux

package host

// identity is empty where there is no telling one run of the kernel from another.
func (*dataDir) identity() string { return "" }
