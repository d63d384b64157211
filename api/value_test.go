package api

import (
	"strings"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Value{
		"90s": {Duration: 90 * time.Second}, "1h30m": {Duration: 90 * time.Minute}, "500ms": {Duration: 500 * time.Millisecond},
		"2d": {Duration: 48 * time.Hour}, "1d12h": {Duration: 36 * time.Hour}, "1.5d": {Duration: 36 * time.Hour},
		"30": {Duration: 30 * time.Second}, " 30s\n": {Duration: 30 * time.Second}, "2147483647": {Duration: MaxDuration},
		"none": {}, "expected": {Expected: true},
	} {
		if got, err := Stuck(CauseLock).Parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	if got, err := MinReady.Parse("0"); !got.IsNone() || err != nil {
		t.Errorf("min-ready 0 gives %v, %v", got, err)
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"0": "not above zero", "0s": "not above zero", "-5m": "not above zero", "-1d": "not above zero",
		"": "not a duration", "1.5": "not a duration", "5 m": "not a duration", "1d-5h": "not a duration", "1w": "not a duration",
		"2147483648": "longer than", "99999999999999999999d": "longer than", "expected": "only for stuck.lock",
	} {
		_, err := Timeout.Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `"none"`) {
			t.Errorf("%q gives %v, want %q and what is allowed", text, err, want)
		}
	}
	if _, err := Name("stuck.disk").Parse("1s"); err == nil || !strings.Contains(err.Error(), "image-pull") {
		t.Errorf("an unknown cause gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"90s", "1.5d2h", "30", "-1d", "none", "1e9d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Timeout.Parse(text)
		if err != nil {
			return
		}
		if value.Duration < 0 || value.Duration > MaxDuration {
			t.Fatalf("%q gives %s", text, value.Duration)
		}
		if again, err := Timeout.Parse(value.String()); again != value || err != nil {
			t.Fatalf("%q is written as %s, which gives %v, %v", text, value, again, err)
		}
	})
}

func TestClip(t *testing.T) {
	if got := Clip("a\x1b[2J\nb\u202ecdef", 9); got != "a [2J b c..." {
		t.Errorf("got %q", got)
	}
}
