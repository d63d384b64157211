package api

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Scalar is a value that people write with or without quotes. A JSON string
// gives its text, null gives "", and anything else gives its JSON.
type Scalar string

// UnmarshalJSON accepts any JSON value.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
		*s = ""
	case data[0] == '"':
		return json.Unmarshal(data, (*string)(s))
	default:
		*s = Scalar(data)
	}
	return nil
}

// Int is the scalar as a whole number, if it is one.
func (s Scalar) Int() (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(string(s)), 10, 64)
	return n, err == nil
}
