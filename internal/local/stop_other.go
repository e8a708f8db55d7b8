//go:build unix && !linux

package local

// awaitStop does not wait, since Go has waitid only on Linux.
func awaitStop(int) error { return nil }
