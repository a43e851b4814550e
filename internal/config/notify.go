package config

import (
	"errors"
	"regexp"
)

// urlInPath matches a URL, also one that was joined to a folder as a relative path is, and has lost a slash by that.
var urlInPath = regexp.MustCompile(`(^|/)[A-Za-z+]{2,}:/`)

// checkNotURL keeps a secret URL that was given in place of its file out of the errors that name the file.
func checkNotURL(path string) error {
	if urlInPath.MatchString(path) {
		return errors.New("this takes the path of a file, since a URL is a secret; put the URL in a file that only osgitops can read")
	}
	return nil
}
