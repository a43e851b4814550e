package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheSettingsForEtcdMustFitTogether(t *testing.T) {
	for _, c := range []struct{ endpoints, ca, cert, want string }{
		{},
		{endpoints: "http://a:2379,b:2379,[::1]:2379"},
		{endpoints: "https://a:2379/,b:2379", ca: "ca.pem"},
		{ca: "ca.pem", want: "--etcd is not"},
		{endpoints: "a:2379", cert: "cert.pem", want: "give both or neither"},
		{endpoints: "a", want: "is not an endpoint"},
		{endpoints: "ftp://a:2379", want: "is not an endpoint"},
		{endpoints: "https://a:2379/v3", want: "is not an endpoint"},
		{endpoints: "https://root:hunter2@a:2379", want: "must not hold a user or a password"},
		{endpoints: "https://a:2379,http://b:2379", want: "http://b:2379 is not encrypted"},
		{endpoints: "http://a:2379", ca: "ca.pem", want: "is not encrypted"},
	} {
		err := (&Settings{Etcd: splitList(c.endpoints), EtcdCAFile: c.ca, EtcdCertFile: c.cert}).CheckEtcd()
		if c.want == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
