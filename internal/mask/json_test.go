package mask

import "testing"

func TestJSONFindsASecretHoweverItIsEscaped(t *testing.T) {
	m := New([]string{"ab+cd/ef=="})
	for source, want := range map[string]string{
		`{"a":"Bearer ab+cd/ef=="}`:                      `{"a":"Bearer [secret]"}`,
		`data: {"a":"ab\u002Bcd\/ef\u003d\u003d","n":1}`: `data: {"a":"[secret]","n":1}`,
		`{"text":"{\"a\":\"ab\\u002bcd\\/ef==\"}"}`:      `{"text":"{\"a\":\"[secret]\"}"}`,
		`{"a":"\u00e9\n","n":9007199254740993}`:          `{"a":"\u00e9\n","n":9007199254740993}`,
		`not "JSON \q" ab+cd/ef==`:                       `not "JSON \q" [secret]`,
	} {
		if got := m.JSON(source); got != want {
			t.Errorf("%s became %s, want %s", source, got, want)
		}
	}
}
