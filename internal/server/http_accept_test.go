package server

import "testing"

func TestTextIsLabelledAsTheCallerPrefers(t *testing.T) {
	for accept, want := range map[string]string{
		"":                                     "text/plain",
		"*/*":                                  "text/plain",
		"application/json, application/*+json": "application/json",
		"text/plain, application/json, */*":    "text/plain",
		"*/*, application/json":                "application/json",
		"application/*":                        "application/json",
		"text/plain;q=0.5, Application/JSON":   "application/json",
		"application/json;q=0":                 "text/plain",
		"application/json;q=0.1, */*":          "text/plain",
		"text/html, image/gif, *; q=.2":        "text/html",
		"image/*, nonsense, a/b;q=x, <b>/c":    "text/plain",
	} {
		if got := textType([]string{accept}); got != want+"; charset=utf-8" {
			t.Errorf("%q: got %q, want %s", accept, got, want)
		}
	}
}
