package api

import (
	"strconv"
	"strings"
	"unicode"
)

// Clip makes other people's text fit for a message: one line of at most limit
// characters, none of them a control character.
func Clip(text string, limit int) string {
	var out strings.Builder
	count := 0
	for _, r := range text {
		if count++; count > limit {
			return out.String() + "..."
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		out.WriteRune(r)
	}
	return out.String()
}

// Quote puts a user's value in quotes for an error, cut short if it is long.
func Quote(text string) string {
	const most = 64
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}
