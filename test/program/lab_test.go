//go:build lab

package program

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestReviewWorksOverSSH(t *testing.T) {
	s := simulated(t)
	remote := s.repo.ServeSSH()
	s.env = append(s.env, "OSGITOPS_REPO="+remote.URL, "OSGITOPS_SSH_KEY_FILE="+remote.KeyFile, "OSGITOPS_KNOWN_HOSTS_FILE="+remote.KnownHostsFile)
	s.review()
}

func TestOnlySignedCommitsApplyApproveAndLiftProtection(t *testing.T) {
	s := simulated(t)
	developer, developerPublic := gittest.NewKey(t, "ed25519")
	lead, leadPublic := gittest.NewKey(t, "ed25519")
	s.env = append(s.env,
		"OSGITOPS_ALLOWED_SIGNERS="+gittest.Write(t, filepath.Join(s.home, "signers"), developerPublic+"\n"+leadPublic+"\n"),
		"OSGITOPS_APPROVERS="+gittest.Write(t, filepath.Join(s.home, "approvers"), leadPublic+"\n"))
	s.repo.Git("config", "gpg.format", "ssh")
	signWith := func(key string) {
		s.repo.Git("config", "commit.gpgsign", map[bool]string{true: "false", false: "true"}[key == ""])
		s.repo.Git("config", "user.signingkey", key)
	}
	base := rig.Doc("SecurityGroup/web", "")

	signWith(developer)
	good := s.repo.Commit("Add", "a.yaml", base+network("safe", "protect: true")+rig.Doc("Volume/old", "size: 1"))
	s.run(0, "run", "--once")
	rules := s.rules()

	signWith("")
	s.repo.Commit("Lift", "a.yaml", base+network("safe", "protect: false")+network("intruder"))
	s.openSSHByHand()
	require.Contains(t, s.run(1, "run", "--once").err.String(), "it is not signed")
	require.Equal(t, good, s.status().Revision.Applied)
	require.Equal(t, rules, s.rules())

	signWith(developer)
	s.repo.Commit("Remove", "a.yaml", base+rig.Doc("Volume/new", "size: 1"))
	s.run(3, "run", "--once")
	require.Contains(t, s.published("README.md"), "git commit -S ")
	approval := "Approve\n\n" + report.Trailer(s.status().Approval)
	s.repo.Commit(approval)
	require.Contains(t, s.run(3, "run", "--once").out.String(), "does not count")
	require.Contains(t, s.Census(), "volumes old")

	signWith(lead)
	s.repo.Commit(approval)
	s.run(3, "run", "--once")
	require.Equal(t, []string{"networks safe", "security_groups web", "volumes new"}, s.Census())
}
