//go:build !unix

package daemon

func connectionLimit(wanted int) int { return wanted }
