package local

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// ProcessorTime returns what all threads of the process have used so far, in the kernel too, to within
// 10 ms. It is 0 on a system with no /proc.
func (p *process) ProcessorTime() time.Duration {
	const userField, tick = 11, 10 * time.Millisecond // counted from after the name, which may have spaces
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < userField+2 {
		return 0
	}
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[userField+1])
	return time.Duration(user+system) * tick
}
