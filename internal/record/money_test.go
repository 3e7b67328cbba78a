package record

import (
	"encoding/json"
	"testing"
)

func TestMoneyIsExact(t *testing.T) {
	var total Money
	for range 10 {
		total = total.Plus(Cost(100_000, "0.1"))
	}
	for got, want := range map[Money]string{
		total: "0.10", Cost(1, "0.075"): "0.000000075", Cost(0, "2"): "0.00", Cost(3_000_000, "9007199254740993"): "27021597764222979.00",
	} {
		var again Money
		text, err := json.Marshal(got)
		if err != nil || json.Unmarshal(text, &again) != nil || again != got || got.String() != want {
			t.Errorf("%s is stored as %s and read as %s, want %s: %v", got, text, again, want, err)
		}
	}
	if total.Compare("0.100") != 0 || Money("").Plus("") != "" {
		t.Error("equal amounts differ, or no price became one")
	}
}
