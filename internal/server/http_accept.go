package server

import (
	"mime"
	"strconv"
	"strings"
)

const plainText = "text/plain; charset=utf-8"

// textType labels bare text as Spring labels a controller's String: with whichever type the caller prefers.
// Spring's clients choose their parser by that label, and have none that makes a Long of text/plain.
// The text is only ever digits and commas, so no label can make a browser run it.
func textType(accept []string) string {
	best, bestQuality, bestIsWild := plainText, 0.0, true
	for _, line := range accept {
		if line == "*/*" && len(accept) == 1 {
			break // spares most callers the parsing
		}
		for item := range strings.SplitSeq(line, ",") {
			name, quality := parseAccepted(item)
			wild := strings.Contains(name, "*")
			if label := labelFor(name); label != "" && quality > 0 && (quality > bestQuality || quality == bestQuality && bestIsWild && !wild) {
				best, bestQuality, bestIsWild = label, quality, wild
			}
		}
	}
	return best
}

// parseAccepted gives a malformed item the quality 0.
func parseAccepted(item string) (name string, quality float64) {
	name, parameters, err := mime.ParseMediaType(item)
	if err != nil || !strings.Contains(name, "/") {
		return "", 0
	}
	q, given := parameters["q"]
	if !given {
		return name, 1
	}
	quality, _ = strconv.ParseFloat(q, 64)
	return name, quality
}

// labelFor is empty for a range that has none of the usual types.
func labelFor(name string) string {
	switch {
	case name == "*/*" || name == "text/*":
		return plainText
	case name == "application/*" || name == "application/*+json":
		name = "application/json"
	case strings.Contains(name, "*"):
		return ""
	}
	return name + "; charset=utf-8"
}
