package rig

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
)

// labHosts are the lab's services.
var labHosts = map[string]string{
	simulator.Identity: "127.0.0.1:15000", simulator.Compute: "127.0.0.1:18774", simulator.Volume: "127.0.0.1:18776",
	simulator.Image: "127.0.0.1:19292", simulator.Network: "127.0.0.1:19696", simulator.LoadBalancer: "127.0.0.1:19876",
	simulator.KeyManager: "127.0.0.1:19311", simulator.DNS: "127.0.0.1:19001", simulator.Share: "127.0.0.1:18786",
	simulator.ObjectStore: "127.0.0.1:18080",
}

// Tap returns a clouds.yaml whose every request goes to hook, in the way of the simulator's SetHook.
// On the lab, it leads through a proxy on loopback.
func (p *Project) Tap(hook func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply) (cloudsFile string) {
	if p.Sim != nil {
		p.Sim.SetHook(hook)
		return p.CloudsFile
	}
	var pairs []string
	var rewrite *strings.Replacer
	var servers []*httptest.Server
	for service, host := range labHosts {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
			body, err := io.ReadAll(in.Body)
			if err != nil {
				panic(http.ErrAbortHandler)
			}
			r := &simulator.Request{Service: service, Method: in.Method, Path: in.URL.EscapedPath(), Query: in.URL.Query(), Header: in.Header, Body: body}
			reply := hook(r, func() *simulator.Reply { return forward(host, r) })
			if reply == nil {
				panic(http.ErrAbortHandler)
			}
			maps.Copy(w.Header(), reply.Header)
			w.Header().Del("Content-Length")
			w.WriteHeader(reply.Status)
			_, _ = rewrite.WriteString(w, string(reply.Body))
		}))
		p.T.Cleanup(server.Close)
		pairs, servers = append(pairs, host, server.Listener.Addr().String()), append(servers, server)
	}
	rewrite = strings.NewReplacer(pairs...)
	for _, server := range servers {
		server.Start()
	}
	clouds, err := os.ReadFile(p.CloudsFile)
	require.NoError(p.T, err)
	cloudsFile = filepath.Join(p.T.TempDir(), "clouds.yaml")
	require.NoError(p.T, os.WriteFile(cloudsFile, []byte(rewrite.Replace(string(clouds))), 0o600))
	return cloudsFile
}

// forward does not share the client's context, so that a call whose sender is killed still takes effect.
func forward(host string, r *simulator.Request) *simulator.Reply {
	out, err := http.NewRequest(r.Method, "http://"+host+r.Path+"?"+r.Query.Encode(), bytes.NewReader(r.Body))
	if err != nil {
		return nil
	}
	out.Header, out.Close = r.Header.Clone(), true
	out.Header.Del("Accept-Encoding")
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return &simulator.Reply{Status: response.StatusCode, Header: response.Header, Body: body}
}
