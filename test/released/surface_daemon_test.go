package released

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func routes(t *testing.T, r recording) []string {
	const secret = "known to the forge"
	s := r.restore(t, synced)
	secretFile := filepath.Join(s.home, "webhook-secret")
	writeFile(t, secretFile, []byte(secret))
	d := s.startDaemon("--webhook-secret-file", secretFile)
	defer d.stop()

	var lines []string
	for _, path := range []string{"/", "/metrics", "/healthz", "/readyz"} {
		code, _ := d.call(http.MethodGet, path, http.Header{})
		lines = append(lines, fmt.Sprintf("GET %s answers %d", path, code))
	}
	signature := hex.EncodeToString(hmac.New(sha256.New, []byte(secret)).Sum(nil))
	proofs := map[string]string{"X-Hub-Signature-256": "sha256=" + signature, "X-Gitea-Signature": signature, "X-Gitlab-Token": secret}
	for name, proof := range proofs {
		code, _ := d.call(http.MethodPost, "/webhook", http.Header{name: {proof}})
		lines = append(lines, fmt.Sprintf("POST /webhook with %s answers %d", name, code))
	}
	code, _ := d.call(http.MethodPost, "/webhook", http.Header{})
	return append(lines, fmt.Sprintf("POST /webhook with no secret answers %d", code))
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (osgitops_\w+) (\w+)$`)
	metricSeries = regexp.MustCompile(`(?m)^(osgitops_\w+)\{(.*)\} `)
	metricLabel  = regexp.MustCompile(`(\w+)="[^"]*"`)
)

func metrics(t *testing.T, r recording) []string {
	s := r.restore(t, synced)
	s.cloud.SetQuota(project, "cores", 1000) // only a quota with a limit has a series
	d := s.startDaemon()
	defer d.stop()
	s.run(0, "sync") // a second pass, so that the first is counted in full

	// Quotas are read beside the passes, and may come later. If they never do, the comparison names what is missing.
	var scraped string
	deadline := time.Now().Add(patience)
	for !strings.Contains(scraped, "osgitops_quota_usage_ratio{") && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
		_, scraped = d.call(http.MethodGet, "/metrics", http.Header{})
	}

	var lines []string
	for _, match := range metricType.FindAllStringSubmatch(scraped, -1) {
		lines = append(lines, match[1]+" is a "+match[2])
	}
	for _, series := range metricSeries.FindAllStringSubmatch(scraped, -1) {
		for _, label := range metricLabel.FindAllStringSubmatch(series[2], -1) {
			lines = append(lines, series[1]+" has the label "+label[1])
		}
	}
	return lines
}

func statusBranchFiles(t *testing.T, r recording) []string {
	s := r.restore(t, synced)
	// No file of the release's own must be left to count.
	s.repo.remote("branch", "--delete", "--force", statusBranch)
	s.repo.git("switch", "--create", "proposal")
	s.repo.commitFolder(r.path("commits", held))
	s.run(0, "run", "--once")
	return strings.Split(s.repo.remote("ls-tree", "-r", "--name-only", statusBranch), "\n")
}
