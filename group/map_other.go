//go:build !linux

package group

func remap([]byte, int) []byte { return nil }

func unmap([]byte) {}
