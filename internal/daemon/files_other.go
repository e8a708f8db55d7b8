//go:build !unix

package daemon

import "errors"

func connectionLimit(wanted int) int { return wanted }

func fileNumber(string) (uint64, error) { return 0, errors.ErrUnsupported }
