package resource

import "regexp"

// SSHOutput is the name of the output that holds a resource's SSHAccess.
const SSHOutput = "ssh"

// SSHAccess says how an inventory reaches a host. Either field may be empty.
type SSHAccess struct {
	// Via is the host to jump through.
	Via  Key    `json:"via,omitzero"`
	User string `json:"user,omitempty"`
}

var sshWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)

// IsSSHWord reports whether a text is no option, pattern, token or template to ssh, to a shell or to Ansible.
func IsSSHWord(text string) bool { return sshWord.MatchString(text) }
