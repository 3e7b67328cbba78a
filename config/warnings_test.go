package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTimesWithoutAZoneAreSaidToBeInUTC(t *testing.T) {
	for keys, warns := range map[string]bool{
		"schedule: '0 8 * * *'": true, "owner_hours: Mon-Fri 08:00-18:00": true,
		"schedule: '0 8 * * *'\ntimezone: UTC": false, "schedule: '@every 2h'": false, "": false,
	} {
		if got := mustParse(t, head+keys).warnings.Error(); strings.Contains(got, "in UTC") != warns {
			t.Errorf("%q gives the warnings %q", keys, got)
		}
	}
}

func TestAgentsThatShareAServerAreWarnedUntilTheFileDecides(t *testing.T) {
	for _, c := range []struct {
		bea, cal string
		warns    bool
	}{
		{"{command: browser}", "{command: browser, only: [click], timeout: 5m}", true},
		{"{command: browser}", "{command: browser, stateful: false}", true},
		{"{url: 'http://a.example'}", "{url: 'http://a.example'}", true},
		{"{command: browser, stateful: false}", "{command: browser}", false},
		{"{command: browser, stateful: true}", "{command: browser}", false},
		{"{command: browser}", "{command: browser, stateful: true}", false},
		{"{command: browser}", "{command: browser, args: [--other]}", false},
	} {
		settings := DefaultSettings(t.TempDir())
		settings.AgentsDir = settings.Dir
		write(t, filepath.Join(settings.Dir, "bea.yaml"), withServer(c.bea))
		write(t, filepath.Join(settings.Dir, "cal.yaml"), withServer(c.cal))
		catalog := OpenCatalog(settings)
		bea, err := catalog.Agent("bea")
		must(t, err)
		if got := catalog.Warnings(bea).Error(); strings.Contains(got, "bea.yaml:4: mail: this server is shared with cal,") != c.warns {
			t.Errorf("%s beside %s gives the warnings %q", c.bea, c.cal, got)
		}
	}
}
