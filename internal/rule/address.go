package rule

import (
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// hostedSchemes are those whose host is where the request goes. The host of a file: URL is not.
var hostedSchemes = []string{"http", "https", "ws", "wss", "ftp", "sftp", "ssh", "git"}

// destination is where one string leads. It has no hosts if the string is in any doubt.
type destination struct {
	hosts     []string
	addresses []string // in lower case; none for a URL
}

// destinationOf reads a URL or a list of mail addresses, and refuses whatever two programs could read differently.
func destinationOf(text string) destination {
	if strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, `\`) {
		return destination{}
	}
	if strings.Contains(text, "://") {
		return urlDestination(text)
	}
	return mailDestination(text)
}

func urlDestination(text string) destination {
	// An @ is either user information, or makes the text a mail address to a lenient reader.
	several := strings.ContainsAny(text, ",;") && strings.Count(text, "://") > 1
	if several || strings.Contains(text, "@") || strings.ContainsFunc(text, unicode.IsSpace) {
		return destination{}
	}
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(hostedSchemes, u.Scheme) {
		return destination{}
	}
	host, ok := plainHost(u.Hostname())
	if !ok {
		return destination{}
	}
	return destination{hosts: []string{host}}
}

func mailDestination(text string) destination {
	count := strings.Count(text, "@")
	if count == 0 {
		return destination{}
	}
	list, err := mail.ParseAddressList(text)
	if err != nil || len(list) != count { // a spare @ is an address hidden in a name or a comment
		return destination{}
	}
	var d destination
	for _, address := range list {
		local, domain, _ := strings.Cut(address.Address, "@")
		host, ok := plainHost(domain)
		if !ok || strings.ContainsAny(local, "%!,; ") || strings.Contains(address.Name, "@") { // % and ! route mail onward
			return destination{}
		}
		d.hosts = append(d.hosts, host)
		d.addresses = append(d.addresses, strings.ToLower(local)+"@"+host)
	}
	return d
}

// plainHost accepts an ASCII name or an IP address in its usual notation.
func plainHost(host string) (string, bool) {
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII || r == '%' }) {
		return "", false
	}
	host = normalHost(host)
	labels := strings.Split(host, ".")
	if last := labels[len(labels)-1]; strings.Contains(host, ":") || last != "" && unicode.IsDigit(rune(last[0])) {
		ip, err := netip.ParseAddr(host) // 2130706433 and 0x7f.1 are addresses too, to some
		return ip.Unmap().String(), err == nil
	}
	return host, every(labels, func(label string) bool {
		return label != "" && strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
	})
}

func normalHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// inDomain reports whether host is the domain itself or, for *.DOMAIN, anywhere below it.
func inDomain(host, domain string) bool {
	if strings.HasPrefix(domain, "*.") {
		return strings.HasSuffix(host, domain[1:])
	}
	return host == domain
}
