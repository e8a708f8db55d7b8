//go:build !unix

package host

func connectionLimit(wanted int) int { return wanted }
