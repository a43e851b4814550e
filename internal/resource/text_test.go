package resource_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestAKindGetsTheArticleThatItIsSpokenWith(t *testing.T) {
	for kind, want := range map[string]string{"Port": "a Port", "Image": "an Image", "address group": "an address group", "User": "a User"} {
		assert.Equal(t, want, resource.WithArticle(kind))
	}
}
