//go:build !linux && !darwin

package embedded

func freeBytes(string) (room uint64, known bool) { return 0, false }
