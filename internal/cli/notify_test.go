package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/notifytest"
)

func TestNotifyTestSaysWhichDestinationsTookItsMessage(t *testing.T) {
	up, down := notifytest.NewHook(t), notifytest.NewHook(t)
	down.Refuse(http.StatusGone)
	file := filepath.Join(t.TempDir(), "urls")
	require.NoError(t, os.WriteFile(file, []byte(up.Webhook()+"\n\nmattermost+"+down.URL+"/hidden\n"), 0o600))
	status, stdout, stderr := invoke(t, "notify", "test", "--owner", "prod", "--notify-file", file)
	assert.Equal(t, 1, status)
	assert.Equal(t, "ok    line 1 (webhook)\nFAIL  line 3 (mattermost): it answered 410 Gone\n", stdout+stderr)
	assert.Equal(t, []any{"prod: this is a test"}, up.Fields("title"))
}

func TestAURLInPlaceOfTheNotifyFileIsNotShown(t *testing.T) {
	status, stdout, stderr := invoke(t, "notify", "test", "--notify-file", "https://chat.invalid/hidden")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "takes the path of a file")
	assert.NotContains(t, stdout+stderr, "hidden")
}
