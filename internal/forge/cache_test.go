package forge

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCacheKeepsWhatIsUsedWithinItsBound(t *testing.T) {
	var c cache
	large := reply{header: map[string][]string{"Etag": {"1"}}, body: make([]byte, 1<<20)}
	c.put("used", large)
	for i := range 100 {
		c.put(fmt.Sprint(i), large)
		require.NotNil(t, c.get("used").body)
		require.LessOrEqual(t, len(c.recent)+len(c.older), maxCache>>20)
	}
	require.Nil(t, c.get("0").body)
}
