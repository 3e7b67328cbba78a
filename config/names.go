package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
)

var (
	plainName    = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	slackID      = regexp.MustCompile(`^[UWS][A-Z0-9]+$`)
	groupHandle  = regexp.MustCompile(`^@[\pL\pN._-]+$`)
	emailAddress = regexp.MustCompile(`^[\pL\pN._%+'=&-]+@[\pL\pN-]+(\.[\pL\pN-]+)+$`)
	channelID    = regexp.MustCompile(`^[CGD][A-Z0-9]+$`)
	channelName  = regexp.MustCompile(`^#[\pL\pM\pN._-]+$`)
)

func checkName(name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%.80q cannot be a name; use up to 64 letters, digits, _ and -", name)
	}
	return nil
}

func checkPerson(who string) error {
	if !slackID.MatchString(who) && !groupHandle.MatchString(who) && !emailAddress.MatchString(who) {
		return fmt.Errorf(`%.80q names nobody; write a list of Slack member ids (U012AB3CD), email addresses or user groups (S012AB3CD or "@handle")`, who)
	}
	return nil
}

// checkWebURL leaves the URL out of its error, since it may hold a secret.
func checkWebURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("not a web address; write one that starts with https:// or http://")
	}
	return nil
}
